"""The parts of a running service, put together."""

from tsgd_sweep.analysis.reader import ResultReader
from tsgd_sweep.datasets import Datasets
from tsgd_sweep.scheduler import Clock, Scheduler, utc_now
from tsgd_sweep.settings import Settings
from tsgd_sweep.status import Status
from tsgd_sweep.store.database import Database
from tsgd_sweep.studies import Studies
from tsgd_sweep.supply import Supply
from tsgd_sweep.sweeps import Sweeps
from tsgd_sweep.upkeep import Upkeep


class Service:
    def __init__(self, settings: Settings, clock: Clock = utc_now) -> None:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.uploads = settings.home / "uploads"
        self.database = Database(settings.database)
        self.datasets = Datasets(settings.home)
        self.scheduler = Scheduler(self.database, settings, clock)
        studies = Studies(self.database)
        self.sweeps = Sweeps(self.database, self.datasets, studies, clock)
        self.status = Status(self.database, self.scheduler.lease, clock)
        self.results = ResultReader(self.database)
        self.supply = Supply(self.database, settings, clock)
        self.upkeep = Upkeep(self.database, self.scheduler, studies, self.supply, clock)
