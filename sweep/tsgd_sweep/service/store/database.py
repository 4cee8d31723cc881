"""Connections, transactions and locks. All that differs between SQLite and Postgres is here."""

import secrets
import zlib
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import alembic.command
import alembic.config
import alembic.util
import optuna
import sqlalchemy as sa
from filelock import FileLock
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session, sessionmaker

from tsgd_sweep.errors import InvalidInput, SweepError, Unavailable
from tsgd_sweep.service.store.tables import Base, StoreRow
from tsgd_sweep.settings import PREFIX

MIGRATIONS = Path(__file__).parent / "migrations"
CONNECT_ARGS = {"sqlite": {"timeout": 30}, "postgresql": {"connect_timeout": 5}}
DRIVERS = {"sqlite": "sqlite", "postgres": "postgresql+psycopg", "postgresql": "postgresql+psycopg"}


class Database:
    def __init__(self, url: str) -> None:
        self.url = _parse(url)
        self._backend = self.url.get_backend_name()
        options = {"pool_pre_ping": True, "connect_args": CONNECT_ARGS[self._backend]}
        self.engine = sa.create_engine(self.url, pool_size=10, max_overflow=30, **options)
        if self._backend == "sqlite":
            sa.event.listen(self.engine, "connect", _prepare_sqlite)
            sa.event.listen(self.engine, "begin", _begin_sqlite)
        else:
            sa.event.listen(self.engine, "connect", _prepare_postgres)
        # A reader sees one moment of the database, as it always does on SQLite.
        snapshot = {"isolation_level": "REPEATABLE READ"} if self._backend != "sqlite" else {}
        self._readers = sessionmaker(self.engine.execution_options(**snapshot))
        self._writers = sessionmaker(
            self.engine.execution_options(writes=True), expire_on_commit=False
        )
        with _explained(), self.exclusive("schema"):
            self._migrate()
            self.store_id = self._identify()
            self.optuna = optuna.storages.RDBStorage(
                self.url.render_as_string(hide_password=False), engine_kwargs=options
            )

    @contextmanager
    def read(self) -> Iterator[Session]:
        with _explained(), self._readers() as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction. To rule out deadlocks, lock runs first, then their sweep."""
        with _explained(), self._writers.begin() as session:
            yield session

    def ping(self) -> None:
        with self.read() as session:
            session.execute(sa.select(1))

    def exclusive(self, name: str) -> AbstractContextManager[object]:
        """A lock across all processes on this database, which ends if its holder dies."""
        if self._backend == "sqlite":
            return FileLock(f"{self.url.database}.{name}.lock")
        return self._advisory_lock(zlib.crc32(f"tsgd-sweep {name}".encode()))

    def upsert(self, session: Session, table: type[Base], row: Mapping[str, Any]) -> None:
        insert = sqlite.insert if self._backend == "sqlite" else postgresql.insert
        keys = [column.name for column in table.__mapper__.primary_key]
        statement = insert(table).values(row)
        session.execute(statement.on_conflict_do_update(index_elements=keys, set_=row))

    def close(self) -> None:
        self.engine.dispose()
        self.optuna.engine.dispose()

    @contextmanager
    def _advisory_lock(self, key: int) -> Iterator[None]:
        with _explained(), self.engine.begin() as connection:
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(key)))
            yield

    def _identify(self) -> str:
        with self.write() as session:
            if (store := session.scalar(sa.select(StoreRow))) is None:
                session.add(store := StoreRow(id=secrets.token_hex(8)))
        return store.id

    def _migrate(self) -> None:
        config = alembic.config.Config()
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        with self._writers.begin() as session:
            config.attributes["connection"] = session.connection()
            try:
                alembic.command.upgrade(config, "head")
            except alembic.util.CommandError as error:
                raise SweepError(
                    f"A newer tsgd-sweep wrote this database ({error}). Upgrade this one."
                ) from None


def probe(text: str) -> str:
    """Connect to a database without migrating it. Returns its address, without the password."""
    url = _parse(text)
    engine = sa.create_engine(
        url, poolclass=sa.NullPool, connect_args=CONNECT_ARGS[url.get_backend_name()]
    )
    with _explained(), engine.connect() as connection:
        sa.inspect(connection).get_table_names()
    return url.set(drivername=url.get_backend_name(), query={}).render_as_string()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError) as error:
        cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
        raise Unavailable(f"The database is unavailable: {cause}") from None


def _parse(text: str) -> sa.URL:
    try:
        url = sa.make_url(text)
        url = url.set(drivername=DRIVERS[url.get_backend_name()])
    except (sa.exc.ArgumentError, KeyError, ValueError):
        url = None
    # A bare @ in a password would put the rest of the password into the host, and into errors.
    if url is None or url.database in (None, "", ":memory:") or "@" in (url.host or ""):
        raise InvalidInput(
            f"{PREFIX}DATABASE_URL",
            "expected postgresql://USER:PASSWORD@HOST/DATABASE or sqlite:///FILE, "
            "with any @ in the password written as %40.",
        )
    return url


def _prepare_postgres(connection: Any, _record: object) -> None:
    # A service that freezes, or is cut off, must not keep its rows from the others.
    connection.execute("SET idle_in_transaction_session_timeout = '60s'")
    connection.commit()


def _prepare_sqlite(connection: Any, _record: object) -> None:
    connection.isolation_level = None  # `_begin_sqlite` begins transactions instead.
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")


def _begin_sqlite(connection: sa.Connection) -> None:
    # SQLite has no row locks, and a reader that turns writer fails instead of waiting.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
