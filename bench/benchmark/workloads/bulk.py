"""A thousand messages a commit: sending, receiving, and the WAL that they write."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from .. import traffic
from ..contenders import EVERYONE, PGQ, TABLE, Contender
from ..database import BATCH_SIZE, Session, fresh_queue
from ..plan import Plan, medians_of
from ..report import Row, at_least, at_most, compare


class Sample(NamedTuple):
    send_rate: float
    receive_rate: float
    wal_bytes: float


def wal_position(session: Session) -> int:
    return int(session.value("SELECT pg_current_wal_insert_lsn() - '0/0'"))


def send_and_receive(count: int, contender: Contender) -> Sample:
    with fresh_queue(contender) as queue:
        traffic.warm_up(queue)
        start = wal_position(queue.session)
        sending = traffic.send_batches(queue, count)
        wal_bytes = wal_position(queue.session) - start

        traffic.publish(queue)
        queue.run("{analyze}")

        start = wal_position(queue.session)
        receiving = traffic.receive_batches(queue, count)
        wal_bytes += wal_position(queue.session) - start
    return Sample(count / sending, count / receiving, wal_bytes / count)


def send_by_rows(count: int, contender: Contender) -> float:
    with fresh_queue(contender) as queue:
        traffic.warm_up(queue)
        return count / traffic.send_batches(queue, count, "{send_rows}")


def run(plan: Plan) -> Iterator[Row]:
    count = plan.size(100_000)
    contenders = plan.available(*EVERYONE)
    batch = f"{BATCH_SIZE:,} a commit"

    samples = plan.samples(contenders, partial(send_and_receive, count))
    rates = medians_of(samples, lambda sample: sample.send_rate)
    yield from compare(f"send {batch}, in one call", rates, "msg/s", TABLE, at_least(3))

    rates = plan.medians(contenders, partial(send_by_rows, count))
    yield from compare(f"send {batch}, a call a message", rates, "msg/s", TABLE, at_least(3))

    rates = medians_of(samples, lambda sample: sample.receive_rate)
    yield from compare(f"receive {batch}", rates, "msg/s", TABLE, at_least(4))

    sizes = medians_of(samples, lambda sample: sample.wal_bytes)
    yield from compare("WAL a message, in and out", sizes, "bytes", PGQ, at_most(0.5))
