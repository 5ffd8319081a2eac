"""Throwaway databases on the server that libpq's environment variables name."""

import itertools
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import psycopg

from . import fragments
from .contenders import Contender

BODY_BYTES = 100
BATCH_SIZE = 1000
PATIENCE_SECONDS = 120

_database_numbers = itertools.count(1)


class Session:
    """A connection on which each statement commits."""

    def __init__(self, database: str, port: str | None = None) -> None:
        self.database = database
        self._connection = psycopg.connect(
            dbname=database, port=port, autocommit=True, prepare_threshold=None
        )
        self._connection.execute(f"SET statement_timeout = '{PATIENCE_SECONDS} s'")
        self.pid = self._connection.info.backend_pid

    def close(self) -> None:
        self._connection.close()

    def run(self, sql: str) -> None:
        self._connection.execute(sql)

    def value(self, sql: str) -> Any:
        return self._connection.execute(sql).fetchall()[0][0]

    def column(self, sql: str) -> list[Any]:
        return [row[0] for row in self._connection.execute(sql)]

    def record(self, sql: str) -> dict[str, object]:
        return dict(self.value(f"SELECT to_jsonb(result) FROM ({sql}) AS result"))

    def seconds(self, sql: str) -> float:
        start = time.perf_counter()
        self.run(sql)
        return time.perf_counter() - start

    def wait_until(self, condition: str) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self.value(f"SELECT {condition}"):
            if time.monotonic() > deadline:
                raise TimeoutError(f"gave up waiting until {condition}")
            time.sleep(0.02)

    def wait_until_no_worker(self) -> None:
        self.wait_until(
            "count(*) = 0 FROM pg_stat_activity"
            " WHERE datname = current_database() AND backend_type LIKE 'broker%'"
        )


class Queue:
    """A contender, set up in a database. Statements may name its fragments."""

    def __init__(self, session: Session, contender: Contender, **values: object) -> None:
        self.session = session
        self._values: dict[str, object] = {
            "body": "body",
            "body_bytes": BODY_BYTES,
            "batch_size": BATCH_SIZE,
            **contender.sql(),
            **values,
        }
        if contender.extension:
            session.run(f"CREATE EXTENSION IF NOT EXISTS {contender.extension}")
        self.run("{setup}")
        self._values |= session.record(self.expand("{variables}"))

    def expand(self, sql: str, **values: object) -> str:
        return fragments.expand(sql, self._values | values)

    def run(self, sql: str, **values: object) -> None:
        self.session.run(self.expand(sql, **values))

    def seconds(self, sql: str, **values: object) -> float:
        return self.session.seconds(self.expand(sql, **values))

    def check(self, condition: str) -> None:
        self.run(f"DO $$ BEGIN ASSERT (SELECT {condition}), 'the result is wrong'; END $$")


@contextmanager
def fresh_database(*, durable: bool = True, port: str | None = None) -> Iterator[Session]:
    """Dropping a database checkpoints, so no measurement pays for the one before it."""
    name = f"bench_{next(_database_numbers)}"
    with closing(Session("postgres", port)) as admin:
        admin.run(f"CREATE DATABASE {name}")
        try:
            if not durable:
                admin.run(f"ALTER DATABASE {name} SET synchronous_commit = off")
            with closing(Session(name, port)) as session:
                yield session
        finally:
            admin.run(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def fresh_queue(contender: Contender, *, durable: bool = True) -> Iterator[Queue]:
    with fresh_database(durable=durable) as session:
        yield Queue(session, contender)
