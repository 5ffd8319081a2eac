"""Holds the ledgers and the logs against the promise."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from .servers import Connection

NUMBERS_PER_TOKEN = 10_000

# Cancels, shutdowns, lost connections, deadlocks, and failures on purpose. SB060 is for a
# route's batch that was sent behind a cancelled one; only the sender can tell a real divergence.
EXPECTED_STATES = re.compile(r"57...|08...|40P01|TT000|SB060")
EXPECTED_MESSAGES = re.compile(
    r"prepared transaction with identifier|pre-existing shared memory|lock file .* already exists"
    r"|WAL stream|primary server|replication command|terminating walreceiver"
)


class Fault(NamedTuple):
    kind: str
    detail: str


class Batch(NamedTuple):
    service: str
    stream: int
    kind: str
    start: int
    size: int


class Run(NamedTuple):
    first: int
    size: int
    is_cancelled: bool


def read_batches(connection: Connection) -> dict[int, Batch]:
    rows = connection.execute("SELECT token, service, stream, kind, start, count FROM sent")
    return {row[0]: Batch(*row[1:]) for row in rows}


def read_runs(connection: Connection) -> list[Run]:
    rows = connection.execute("SELECT first, count, is_cancelled FROM consumed ORDER BY turn")
    return [Run(*row) for row in rows]


def check_ledgers(batches: dict[int, Batch], runs: Iterable[Run]) -> Iterator[Fault]:
    seen = dict.fromkeys(batches, 0)  # a bit for each message
    reached: dict[int, int] = {}
    for run in runs:
        token, place = divmod(run.first, NUMBERS_PER_TOKEN)
        batch = batches.get(token)
        if batch is None or place + run.size > batch.size:
            yield Fault("uncommitted", f"{run} was consumed")
            continue
        bits = ((1 << run.size) - 1) << place
        if seen[token] & bits:
            yield Fault("duplicate", f"{run} of {batch}")
        elif batch.kind != "unkeyed" and not run.is_cancelled:
            if batch.start + place < reached.get(batch.stream, 0):
                yield Fault("out of order", f"{run} of {batch} after {reached[batch.stream] - 1}")
            reached[batch.stream] = batch.start + place + run.size
        seen[token] |= bits
    for token, batch in batches.items():
        if missing := batch.size - seen[token].bit_count():
            yield Fault("lost", f"{missing} of token {token}, {batch}")


def check_log(log: Path) -> Iterator[Fault]:
    for line in log.read_text(errors="replace").splitlines():
        if match := re.search(r"WARNING:  violation: (.*?): (.*)", line):
            yield Fault(match[1], match[2])
        elif "have diverged" in line:
            yield Fault("broken route", f"{log.name}: {line}")
        elif re.search(r"TRAP:|PANIC:|Sanitizer|runtime error:|by signal (?!9:)|leak", line):
            yield Fault("server failure", f"{log.name}: {line}")
        elif (match := re.search(r" (\w{5}) (?:ERROR|FATAL):  (.*)", line)) and not (
            EXPECTED_STATES.fullmatch(match[1]) or EXPECTED_MESSAGES.search(match[2])
        ):
            yield Fault("unexpected error", f"{log.name}: {line}")
