"""The parts of a running service, put together."""

from datetime import UTC, datetime

from tsgd_sweep.service.context import Clock, Context
from tsgd_sweep.service.control import Control
from tsgd_sweep.service.queries.reader import ResultReader
from tsgd_sweep.service.queries.status import Status
from tsgd_sweep.service.queue.claims import Claims
from tsgd_sweep.service.queue.looks import Looks
from tsgd_sweep.service.queue.roster import Roster
from tsgd_sweep.service.queue.settler import Settler
from tsgd_sweep.service.queue.uploads import Uploads
from tsgd_sweep.service.queue.worker_reports import Reports
from tsgd_sweep.service.search.studies import Studies
from tsgd_sweep.service.sweeps import Sweeps
from tsgd_sweep.service.upkeep import Upkeep
from tsgd_sweep.settings import Settings


class Service(Context):
    def __init__(self, settings: Settings, clock: Clock = lambda: datetime.now(UTC)) -> None:
        super().__init__(settings, clock)
        studies, self.looks = Studies(self.database), Looks(self)
        self.sweeps = Sweeps(self, studies, self.looks)
        self.status, self.results = Status(self), ResultReader(self.database)
        self.control, settler = (
            Control(self, self.sweeps, self.results),
            Settler(self, self.results),
        )
        self.roster, self.claims = Roster(self), Claims(self, settler)
        self.reports, self.uploads = Reports(self), Uploads(self)
        self.upkeep = Upkeep(self, self.roster, studies, self.looks, settler)
