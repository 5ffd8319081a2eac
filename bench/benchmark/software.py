"""Which of the contenders' software is on this machine, and how a database gets it."""

import os
from pathlib import Path

from . import rabbitmq
from .session import Session

# PgQue is a script, not an extension.
PGQUE_SCRIPT = os.environ.get("BENCH_PGQUE_SQL")


def install(session: Session, software: str) -> None:
    if software != "pgque":
        session.run(f"CREATE EXTENSION IF NOT EXISTS {software}")
    elif PGQUE_SCRIPT and session.value("SELECT to_regnamespace('pgque') IS NULL"):
        session.run(Path(PGQUE_SCRIPT).read_text())


def versions(scratch: Session) -> dict[str, str]:
    found = dict(
        scratch.value(
            "SELECT json_object_agg(name, default_version) FROM pg_available_extensions"
            " WHERE name IN ('broker', 'pgq', 'pgmq')"
        )
    )
    if PGQUE_SCRIPT:
        install(scratch, "pgque")
        found["pgque"] = scratch.value("SELECT pgque.version()")
    if version := rabbitmq.version():
        found["rabbitmq"] = version
    return found
