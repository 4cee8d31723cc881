"""Which run a worker gets next."""

import itertools
import threading
from collections import defaultdict
from contextlib import suppress

from sqlalchemy import func, select
from sqlalchemy.orm import Session, aliased

from tsgd_sweep.contract.protocol import Claim, ClaimReply, ClaimRequest
from tsgd_sweep.contract.views import OPEN
from tsgd_sweep.errors import NotFound, Unavailable
from tsgd_sweep.planning.catalog import Catalog
from tsgd_sweep.service import enqueue, lifecycle
from tsgd_sweep.service.context import Context, Part
from tsgd_sweep.service.queries.forecast import runs_alike
from tsgd_sweep.service.queue import pinning, reuse
from tsgd_sweep.service.queue.settler import Settler
from tsgd_sweep.service.search import sampling
from tsgd_sweep.service.store.tables import RunRow, SweepRow, TrialRow, WorkerRow

SAMPLER_WAIT_SECONDS = 2
IDLE_SECONDS = 0.25
IDLE_CLAIMS_A_SECOND = 50


class Claims(Part):
    def __init__(self, shared: Context, settler: Settler) -> None:
        super().__init__(shared)
        self._settler = settler
        self._choosing: defaultdict[int, threading.Lock] = defaultdict(threading.Lock)

    def claim(self, request: ClaimRequest) -> ClaimReply:
        """From the sweep of the highest priority; among equals, the one that has the fewest
        workers, and then the one that has waited longest. A repeat gets the same run."""
        with self._database.read() as session:
            if run := session.scalar(select(RunRow).where(RunRow.lease_token == request.token)):
                sweep = session.get_one(SweepRow, run.sweep_id)
                if run.state != "running":  # It has ended since, which says nothing of the queue.
                    return ClaimReply(more_coming=True)
                return ClaimReply(claim=self._claim_of(session, sweep, run))
            if (worker := session.get(WorkerRow, request.worker)) is None:
                return ClaimReply(wait_seconds=IDLE_SECONDS, more_coming=True)  # It will register.
            waiting = select(RunRow.id).where(
                RunRow.sweep_id == SweepRow.id, RunRow.state == "queued"
            )
            mine = select(func.count()).where(RunRow.sweep_id == SweepRow.id)
            sweeps = session.scalars(
                select(SweepRow)
                .where(SweepRow.state.in_(OPEN))
                .where(
                    waiting.exists() | (SweepRow.unsampled > 0) | SweepRow.runs_ahead.is_not(None)
                )
                .order_by(
                    SweepRow.priority.desc(),
                    mine.where(RunRow.state == "running").scalar_subquery(),
                )
                .order_by(SweepRow.claimed_at.asc().nulls_first(), SweepRow.id)
            ).all()
        sweeps = [sweep for sweep in sweeps if sweep.exact_needs <= worker.offers]
        if request.paper_models_only:
            sweeps = [each for each in sweeps if each.spec.hooks.own_models and not each.spec.parts]
        if unpinned := [sweep for sweep in sweeps if sweep.spec.lacks_code]:
            if any([self._pin_code(sweep.id, worker) for sweep in unpinned]):  # noqa: C419
                return self.claim(request)
            sweeps = [sweep for sweep in sweeps if sweep not in unpinned]
        ready = [sweep for sweep in sweeps if not sweep.awaits_data]
        for _, group in itertools.groupby(ready, lambda sweep: sweep.priority):
            equals = [(sweep, 0) for sweep in group]
            # A sweep that is busy choosing runs is waited for only if no equal has work.
            choosing = [(sweep, SAMPLER_WAIT_SECONDS) for sweep, _ in equals if _chooses(sweep)]
            for sweep, patience in equals + choosing:
                with suppress(NotFound):  # It was deleted meanwhile.
                    if claim := self._from(sweep, request, patience):
                        return ClaimReply(claim=claim)
        # Only a worker that nothing else needs trains a spare run.
        for sweep in (sweep for sweep in ready if sweep.runs_ahead is not None):
            with suppress(NotFound):
                has_spare = self._settler.queue_spare(sweep.id)
                if has_spare and (claim := self._take(sweep, request, spare=True)):
                    return ClaimReply(claim=claim)
        return ClaimReply(wait_seconds=self._idle_seconds(), more_coming=bool(sweeps))

    def _pin_code(self, sweep_id: int, worker: WorkerRow) -> bool:
        """Fix the sweep to the plugins as this worker has them. False if one of them is broken."""
        catalog = Catalog().with_plugins(worker.plugins)
        with suppress(NotFound), self._database.write() as session:
            sweep = lifecycle.lock_with_unfinished_runs(session, sweep_id)
            if any(not sweep.spec.needs.isdisjoint(each.offers) for each in catalog.broken):
                return False
            if sweep.spec.lacks_code:
                pinning.pin_code(session, sweep, catalog)
        return True

    def _idle_seconds(self) -> float:
        """How long an idle worker waits. It grows with their number, so the load stays level."""
        connected = WorkerRow.seen_within(self._lease, self._clock())
        with self._database.read() as session:
            workers = session.scalar(select(func.count()).where(connected)) or 0
        return max(IDLE_SECONDS, workers / IDLE_CLAIMS_A_SECOND)

    def _from(self, sweep: SweepRow, request: ClaimRequest, patience: float) -> Claim | None:
        claim, turn = self._take(sweep, request), self._choosing[sweep.id]
        add_runs = self._sample if sweep.unsampled else self._settler.advance
        if claim is None and _chooses(sweep) and turn.acquire(timeout=patience):
            try:
                while not (claim := self._take(sweep, request)) and add_runs(sweep.id):
                    pass
            finally:
                turn.release()
        return claim

    def _take(self, sweep: SweepRow, request: ClaimRequest, spare: bool = False) -> Claim | None:
        """Leases the sweep's next run. On the way it ends those that can reuse a result."""
        while True:
            now = self._clock()
            with self._database.write() as session:
                if session.scalar(select(RunRow.id).where(RunRow.lease_token == request.token)):
                    raise Unavailable("The same claim was being answered already. Repeat it.")
                worker = session.get(WorkerRow, request.worker)
                if not worker or (run := self._lease_next(session, sweep, request, spare)) is None:
                    return None
                locked = lifecycle.start(session, run, now)
                if locked.spec.lacks_code or not pinning.pin_precision(locked, worker):
                    session.rollback()  # The sweep has been pinned anew since it was chosen.
                    return None
                run.worker_name, run.device_share = worker.name, 1 / max(1, worker.slots)
                run.started_at, run.reported_at = run.started_at or now, now
                run.provenance = reuse.planned(locked, run.trial.params)
                if code := locked.spec.code_of(run.trial.params):
                    run.details = run.details | pinning.details_of(code)
                if not (reuse.applies(locked) and reuse.adopt(session, locked, run, now)):
                    return self._claim_of(session, locked, run)

    def _lease_next(
        self, session: Session, sweep: SweepRow, request: ClaimRequest, spare: bool
    ) -> RunRow | None:
        waiting, twin = aliased(RunRow), aliased(RunRow)
        first = select(waiting.id).where(waiting.sweep_id == sweep.id, waiting.state == "queued")
        first = first.where(waiting.spare == spare)
        if reuse.applies(sweep):  # If its twin is being trained now, it waits for that result.
            precision = session.get_one(WorkerRow, request.worker).precision
            training = (twin.fingerprint == waiting.fingerprint) & (twin.state == "running")
            training &= twin.provenance.in_(reuse.all_planned(sweep, precision))
            first = first.where(~select(twin.id).where(training).exists())
        first = first.order_by(waiting.id).limit(1).with_for_update(skip_locked=True)
        return lifecycle.lease(
            session, first.scalar_subquery(), request, self._clock() + self._lease
        )

    def _claim_of(self, session: Session, sweep: SweepRow, run: RunRow) -> Claim:
        code = sweep.spec.code_of(run.trial.params)
        return Claim(
            run_id=run.id,
            sweep_id=sweep.id,
            token=str(run.lease_token),
            workload=sweep.workload,
            params=sweep.spec.arguments(run.trial.params),
            seed=run.seed,
            dataset=sweep.spec.dataset_of(run.trial.params),
            checkpoints=run.checkpoints,
            is_paper_model=not code
            and run.trial.params.get("model") in sweep.spec.hooks.own_models,
            keep_weights=sweep.spec.keep_weights,
            code=code,
            version=sweep.spec.workload.version,
            imports_key=sweep.pins.key,
            auto_precision=sweep.pins.precision,
            runs_alike=runs_alike(session, sweep, self._clock()),
            checkpoint_seconds=self._settings.checkpoint_seconds,
            hang_seconds=self._settings.hang_seconds,
        )

    def _sample(self, sweep_id: int) -> bool:
        """Let the search add a trial, holding no database lock. False when it has no more."""
        with self._database.read() as session:
            sweep = lifecycle.find_sweep(session, sweep_id)
            if not sweep.unsampled or sweep.state not in OPEN:
                return False
            query = select(TrialRow).where(TrialRow.sweep_id == sweep_id).order_by(TrialRow.number)
            trials = session.scalars(query).all()
        try:
            design = sampling.propose(sweep.spec, trials)
        except Exception as error:  # It is seeded, so it would fail again, and for every claim.
            self._fail(sweep_id, "sampler", error)
            return False
        with self._database.write() as session:
            sweep = lifecycle.lock_sweep(session, sweep_id)
            # Another service process may have been quicker, or the sweep cancelled.
            if sweep.unsampled and lifecycle.count_trials(session, sweep_id) == len(trials):
                enqueue.add_trials(session, sweep, design, first=len(trials))
                sweep.unsampled = sweep.unsampled - 1 if design.configurations else 0
        return True


def _chooses(sweep: SweepRow) -> bool:
    """Whether it adds runs as results come in: by sampling trials, or by settling."""
    return bool(sweep.unsampled) or sweep.runs_ahead is not None
