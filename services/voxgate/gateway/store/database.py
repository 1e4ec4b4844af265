"""Connections to SQLite or PostgreSQL, used from threads so that the event loop never waits."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, TypeVarTuple

from sqlalchemy import Connection, Table, create_engine, event, exc, make_url
from sqlalchemy.dialects import postgresql, sqlite

from voxgate.gateway.settings import GatewaySettings
from voxgate.runtime.errors import SetupError, Unavailable
from voxgate.runtime.logs import log

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

_POSTGRES = {"connect_timeout": 5, "tcp_user_timeout": 10_000, "keepalives_idle": 5, "keepalives_interval": 2}
# Otherwise a gateway that froze while holding one user's row would tie up every thread of the others.
_BEGIN_POSTGRES = (
    "BEGIN; SET LOCAL lock_timeout = '5s'; SET LOCAL idle_in_transaction_session_timeout = '20s'"
)
_SQLITE_PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON")
_MIGRATION_LOCK = 0x766F7867


class Database:
    def __init__(self, settings: GatewaySettings) -> None:
        given = settings.database_url.get_secret_value() if settings.database_url else None
        self._sqlite = given is None
        if given is None:
            settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            file = settings.data_dir / "voxgate.db"
            file.touch(0o600)
            url, threads, options = make_url("sqlite://").set(database=str(file)), 1, {"timeout": 20}
        elif given.startswith(("postgresql://", "postgres://")):
            url = make_url(given).set(drivername="postgresql+psycopg2")
            threads, options = settings.database_connections, _POSTGRES
        else:
            raise SetupError("VOXGATE_DATABASE_URL must start with postgresql://. Leave it unset for SQLite.")
        self._engine = create_engine(
            url, isolation_level="AUTOCOMMIT", pool_size=threads, connect_args=options, hide_parameters=True
        )
        if self._sqlite:
            event.listen(self._engine, "connect", _set_pragmas)
        self._threads = ThreadPoolExecutor(threads, thread_name_prefix="database")

    async def read(self, query: Callable[[Connection, *Arguments], Result], *arguments: *Arguments) -> Result:
        """Runs statements one by one, outside any transaction."""

        def run() -> Result:
            with self._engine.connect() as connection:
                return query(connection, *arguments)

        return await self._on_thread(run)

    async def write(
        self, change: Callable[[Connection, *Arguments], Result], *arguments: *Arguments
    ) -> Result:
        """Runs one transaction, which is durable when this returns."""

        def run() -> Result:
            with self.transaction() as tx:
                return change(tx, *arguments)

        return await self._on_thread(run)

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self._engine.connect() as tx:
            # SQLite has no row locks, so a writer takes the whole database from the start.
            tx.exec_driver_sql("BEGIN IMMEDIATE" if self._sqlite else _BEGIN_POSTGRES)
            try:
                yield tx
            except BaseException:
                if not tx.invalidated:
                    tx.exec_driver_sql("ROLLBACK")
                raise
            tx.exec_driver_sql("COMMIT")

    async def scrub(self) -> None:
        """Empties SQLite's log, which still holds the pages of rows just erased."""
        if self._sqlite:
            await self.read(
                lambda connection: connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()
            )

    @contextmanager
    def migrated(self) -> Iterator[Connection]:
        """Brings the tables up to date, and holds a lock that other gateways starting now will wait for."""
        from alembic import command, config, util

        try:
            with self.transaction() as tx:
                if not self._sqlite:
                    tx.exec_driver_sql(
                        f"SET LOCAL lock_timeout = 0; SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"
                    )
                alembic = config.Config(attributes={"connection": tx})
                alembic.set_main_option("script_location", str(Path(__file__).with_name("migrations")))
                command.upgrade(alembic, "head")
                yield tx
        except exc.DBAPIError as error:
            # The query can hold a password too.
            raise SetupError(
                f"Cannot use the database at {self._engine.url.set(query={})}: {error.orig}"
            ) from error
        except util.CommandError as error:
            raise SetupError(f"The database belongs to a newer release of Voxgate. {error}") from error

    def close(self) -> None:
        self._threads.shutdown()
        self._engine.dispose()

    async def _on_thread(self, run: Callable[[], Result]) -> Result:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, run)
        except (exc.OperationalError, exc.InterfaceError) as error:
            log.warning("database unavailable", cause=str(error.orig))
            raise Unavailable("UNAVAILABLE", "The database did not answer.") from error


def insert_new(tx: Connection, table: Table, **values: Any) -> bool:
    """False if a unique key is taken. It waits for another transaction that is inserting the same key."""
    dialect = sqlite if tx.dialect.name == "sqlite" else postgresql
    statement = dialect.insert(table).on_conflict_do_nothing()
    return bool(tx.execute(statement, values, execution_options={"preserve_rowcount": True}).rowcount)


def _set_pragmas(connection: sqlite3.Connection, _: object) -> None:
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
