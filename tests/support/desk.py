"""The service's parts in this process, with a clock that the test moves."""

import contextlib
import hashlib
import itertools
import json
import uuid
from datetime import UTC, datetime, timedelta

import optuna

from tests.support import plugins
from tests.support.deployment import NO_MIRROR
from tsgd_sweep.contract.protocol import (
    ClaimRequest,
    Heartbeat,
    Look,
    Plugin,
    Registration,
    Report,
    precision_offer,
)
from tsgd_sweep.contract.schemas import Code, exact_offer
from tsgd_sweep.data.names import STANDARD_DATASETS
from tsgd_sweep.errors import Conflict, NotFound
from tsgd_sweep.service.assembly import Service
from tsgd_sweep.settings import Settings
from tsgd_workers import built_in

LEASE = 60


class Desk:
    def __init__(self, home, database_url):
        self.now = datetime(2030, 1, 1, tzinfo=UTC)
        self.settings = Settings(
            home=home, database_url=database_url, lease_seconds=LEASE, mirror=NO_MIRROR
        )
        self.service = Service(self.settings, lambda: self.now)
        # As if CIFAR-10 had been downloaded. Nothing here reads its images.
        index = home / "datasets/cifar10.json"
        if not index.exists():
            index.parent.mkdir(exist_ok=True)
            present = STANDARD_DATASETS["cifar10"].model_copy(update={"digest": "0" * 64})
            index.write_text(present.model_dump_json())
        self.schemas, self.models, self.details, self.precision = [], [], {}, "fp32"
        self.worker = uuid.uuid4().hex
        self.lacks = {"liblinear", "libsvm"}
        self._sequence = 0
        self.service.looks.listeners.add(self._answer_look)
        self.new_worker()

    def restart(self):
        self.close()
        self.service = Service(self.settings, lambda: self.now)
        self.service.looks.listeners.add(self._answer_look)

    def close(self):
        self.service.database.close()

    def register(self):
        offers = {k: v for k, v in built_in.installed().items() if k not in self.lacks}
        for each in (*self.schemas, *self.models):
            offers[each.offer] = [exact_offer(each.offer, each.code.hash)]
        own = [each.offer for each in (*self.schemas, *self.models)]
        plugin = Plugin(
            offers=own, saved_at=self.now.timestamp(), workloads=self.schemas, parts=self.models
        )
        worker = Registration(
            name="desk",
            device="cpu",
            slots=1,
            precision=self.precision,
            workloads=list(offers),
            versions=[
                *itertools.chain(*offers.values()),
                *map(precision_offer, {self.precision, "fp32"}),
            ],
            plugins=[plugin],
        )
        self.service.roster.register(self.worker, worker)

    def _answer_look(self):
        with contextlib.suppress(NotFound):
            asked = self.service.looks.answer(self.worker, Look(number=0))
            self.service.looks.answer(self.worker, asked)

    def beat(self, *claims):
        beat = Heartbeat(slots=1, leases=[claim.token for claim in claims])
        return self.service.roster.heartbeats([(self.worker, beat)])[0]

    def new_worker(self, version=None, precision="fp32", text="", models=()):
        """In place of the present one. Its `bowl` declares `version`, in a file with this text."""
        self.service.roster.leave(self.worker)
        self.worker, self.precision = uuid.uuid4().hex, precision
        code = Code(file="plugins.py", hash=hashlib.sha256(text.encode()).hexdigest()[:12])
        self.schemas = [plugins.bowl.schema.model_copy(update={"version": version, "code": code})]
        self.models = [schema.model_copy(update={"code": code}) for schema in models]
        self.details = {"precision": precision}
        self.register()

    def submit(self, parameters, workload="bowl", **keys):
        sweep = {"workload": workload, "parameters": parameters, **keys}
        return self.service.sweeps.submit(json.dumps(sweep).encode())

    def claim(self, token=None):
        return self.ask(token).claim

    def ask(self, token=None):
        request = ClaimRequest(worker=self.worker, token=token or uuid.uuid4().hex)
        return self.service.claims.claim(request)

    def report(self, claim, records=(), start=0, **fields):
        self._sequence += 1
        fields = {"sequence": self._sequence, "details": self.details} | fields
        report = Report(token=claim.token, start=start, records=list(records), **fields)
        self.send(claim, report)
        return report

    def send(self, claim, report):
        (refusal,) = self.service.reports.take([(claim.run_id, report)])
        if refusal:
            raise refusal

    def extend(self, sweep_id, content):
        self.service.control.extend(sweep_id, content)

    def finish(self, claim, curve):
        records = curve(claim)
        with contextlib.suppress(Conflict, NotFound):  # It was pruned, or was spare.
            self.report(claim, records or [], outcome="complete" if records else "diverged")

    def train(self, curve):
        """Carry out every waiting run. `curve` gives its records, or None to diverge."""
        claims = []
        while claim := self.claim():
            self.finish(claim, curve)
            claims.append(claim)
        self.settle()
        return claims

    def settle(self):
        while self.service.upkeep.tidy():
            pass

    def pass_time(self, seconds, renewing=()):
        for _ in range(seconds // 10):
            self.now += timedelta(seconds=10)
            self.beat(*renewing)
            self.service.upkeep.watch_leases()

    def sweep(self, sweep_id):
        return self.service.status.sweep(sweep_id, "/")

    def runs(self, sweep_id):
        return list(self.service.status.all_runs(sweep_id))

    def run(self, claim):
        return self.service.status.run(claim.run_id)

    def study(self, sweep_id):
        name = self.sweep(sweep_id).study_name
        return optuna.load_study(study_name=name, storage=self.service.database.optuna)
