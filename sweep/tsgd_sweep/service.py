"""The parts of a running service, put together."""

from datetime import timedelta

from tsgd_sweep.analysis.reader import ResultReader
from tsgd_sweep.claims import Claims
from tsgd_sweep.clock import Clock, utc_now
from tsgd_sweep.control import Control
from tsgd_sweep.data.store import Datasets
from tsgd_sweep.data.supply import Supply
from tsgd_sweep.looks import Looks
from tsgd_sweep.monitoring import Monitoring
from tsgd_sweep.reports import Reports
from tsgd_sweep.roster import Roster
from tsgd_sweep.run_files import RunFiles
from tsgd_sweep.settings import Settings
from tsgd_sweep.status import Status
from tsgd_sweep.store.database import Database
from tsgd_sweep.studies import Studies
from tsgd_sweep.sweeps import Sweeps
from tsgd_sweep.upkeep import Upkeep
from tsgd_sweep.uploads import Uploads


class Service:
    def __init__(self, settings: Settings, clock: Clock = utc_now) -> None:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        lease = timedelta(seconds=settings.lease_seconds)
        self.database = database = Database(settings.database)
        self.datasets = Datasets(settings.home)
        self.files = RunFiles(settings.home, database.store_id)
        self.uploads = Uploads(settings.home / "uploads", database, self.files)
        studies = Studies(database)
        self.looks = Looks(database, clock)
        self.sweeps = Sweeps(database, self.datasets, studies, self.looks, clock)
        self.control = Control(database, self.datasets, self.files, self.sweeps, clock)
        self.claims = Claims(database, settings, clock)
        self.monitoring = Monitoring(database, clock)
        self.roster = Roster(database, lease, self.monitoring, clock)
        self.reports = Reports(database, lease, self.monitoring, clock)
        self.status = Status(database, lease, clock)
        self.results = ResultReader(database)
        self.supply = Supply(database, settings, clock)
        self.upkeep = Upkeep(
            database, self.roster, studies, self.supply, self.looks, self.files, clock
        )
