"""Has workers look for edits to their plugins, so that a sweep gets the code as it is saved now.

A worker with plugins always has a request waiting at the service. The service raises the worker's
`looks_asked` and ends that request. The worker loads what has changed, registers again if need be,
and gives the number back with its next request.
"""

import time
from collections.abc import Callable, Collection

from sqlalchemy import func, select, update

from tsgd_sweep.contract.protocol import Look, Plugin
from tsgd_sweep.errors import NotFound, Unavailable
from tsgd_sweep.service.context import Context, Part
from tsgd_sweep.service.store.tables import WorkerRow

LOAD_SECONDS = 300
POLL_SECONDS = 0.01


class Looks(Part):
    def __init__(self, shared: Context) -> None:
        super().__init__(shared)
        self._asked: int | None = None
        self.listeners: set[Callable[[], object]] = set()  # One for each request that waits.

    def plugins(self, offers: Collection[str]) -> list[Plugin]:
        """As they are now, from the workers that have any of `offers`; or from all workers, if one
        of them is new. A worker that falls silent meanwhile is left out."""
        with self._database.write() as session:
            query = select(WorkerRow).where(WorkerRow.has_plugins).order_by(WorkerRow.id)
            workers = session.scalars(query.with_for_update()).all()
            fresh = [each for each in workers if each.is_fresh(self._clock())]
            if all(any(offer in each.workloads for each in fresh) for offer in offers):
                workers = [each for each in workers if not set(offers).isdisjoint(each.workloads)]
            for worker in workers:
                worker.looks_asked += 1
        self.wake()
        return self._answers({worker.id: worker.looks_asked for worker in workers})

    def answer(self, worker_id: str, answered: Look) -> Look:
        """Note a worker's answer, and return the newest request to it."""
        mine = WorkerRow.id == worker_id
        with self._database.read() as session:
            numbers = select(WorkerRow.looks_asked, WorkerRow.looks_answered).where(mine)
            if (row := session.execute(numbers).first()) is None:
                raise NotFound("This worker is not registered. Register it again.")
        if row.looks_answered < answered.number <= row.looks_asked:
            with self._database.write() as session:
                session.execute(
                    update(WorkerRow).where(mine).values(looks_answered=answered.number)
                )
        return Look(number=row.looks_asked)

    def wake(self) -> None:
        for listener in list(self.listeners):
            listener()

    def relay(self) -> bool:
        """Pass on what another service process has asked of the workers that wait here."""
        if self.listeners:
            with self._database.read() as session:
                asked = session.scalar(select(func.sum(WorkerRow.looks_asked)))
            if asked != self._asked:
                self._asked = asked
                self.wake()
        return False

    def _answers(self, asked: dict[str, int]) -> list[Plugin]:
        started = time.monotonic()
        while True:
            fresh = WorkerRow.id.in_(asked) & WorkerRow.seen_within(WorkerRow.FRESH, self._clock())
            with self._database.read() as session:
                columns = (WorkerRow.id, WorkerRow.name, WorkerRow.looks_answered)
                rows = session.execute(select(*columns).where(fresh)).all()
                if not (late := [row.name for row in rows if row.looks_answered < asked[row.id]]):
                    kinds = session.scalars(select(WorkerRow.plugins).where(fresh).distinct())
                    return [plugin for plugins in kinds for plugin in plugins]
            if (waited := time.monotonic() - started) > LOAD_SECONDS:
                raise Unavailable(
                    f"The worker {late[0]} has been importing a plugin for {LOAD_SECONDS} s. If "
                    "the plugin trains when imported, put that under `if __name__ == '__main__':`."
                )
            time.sleep(max(POLL_SECONDS, waited / 20))
