"""Throwaway databases, and contenders' queues in them."""

import itertools
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from . import fragments, software
from .bodies import TEXT
from .contenders import Contender
from .session import Session

BODY_BYTES = 100
BATCH_SIZE = 1000

_numbers = itertools.count(1)


class Queue:
    """A contender, set up in a database. Statements may name its fragments."""

    def __init__(self, session: Session, contender: Contender, **values: object) -> None:
        self.session = session
        self.contender = contender
        self._values: dict[str, object] = {
            "body": "body",
            "body_bytes": BODY_BYTES,
            "batch_size": BATCH_SIZE,
            **TEXT._asdict(),
            **contender.sql(),
            **values,
            **contender.own_values(values),
        }
        if contender.software:
            software.install(session, contender.software)
        self.run("{setup}")
        self._values |= session.record(self.expand("{variables}"))

    def expand(self, sql: str, **values: object) -> str:
        return fragments.expand(sql, self._values | values)

    def run(self, sql: str, **values: object) -> None:
        self.session.run(self.expand(sql, **values))

    def value(self, sql: str, **values: object) -> Any:
        return self.session.value(self.expand(sql, **values))

    def seconds(self, sql: str, **values: object) -> float:
        return self.session.seconds(self.expand(sql, **values))

    def check(self, condition: str) -> None:
        self.run(f"DO $$ BEGIN ASSERT (SELECT {condition}), 'the result is wrong'; END $$")


@contextmanager
def fresh_database(*, durable: bool = True, port: str | None = None) -> Iterator[Session]:
    """Dropping a database checkpoints, so no case pays for the one before it."""
    name = f"bench_{next(_numbers)}"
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
def fresh_queue(contender: Contender, *, durable: bool = True, **values: object) -> Iterator[Queue]:
    """A queue with a database to itself."""
    with fresh_database(durable=durable) as session:
        yield Queue(session, contender, **values)


@contextmanager
def another_queue(database: Session, contender: Contender, **values: object) -> Iterator[Queue]:
    """A queue with its own name and session, which is much quicker to get than a database."""
    with closing(database.another()) as session:
        yield Queue(session, contender, name=f"{contender.name}_{next(_numbers)}", **values)
