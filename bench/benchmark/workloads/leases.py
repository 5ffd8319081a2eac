"""Leasing and acknowledging, with a commit after each."""

from collections.abc import Iterator
from functools import partial

from .. import traffic
from ..cases import (
    TWICE_THE_BEST,
    Case,
    compare,
)
from ..contenders import KEYED, LEASE_TABLE, PGMQ, UNKEYED
from ..database import BATCH_SIZE, Queue, fresh_database
from ..plan import Plan, medians_of


def drain(queue: Queue, count: int, size: int) -> float:
    if size == 1:
        return traffic.receive_singly(queue, count, receive_one="{lease_one}")
    return traffic.receive_batches(queue, count, receive_batch="{lease_batch}", lease_size=size)


def rate(count: int, size: int, queue: Queue) -> float:
    count = traffic.share(queue, count)
    traffic.send_batches(queue, BATCH_SIZE + count)
    queue.run("{analyze}")
    drain(queue, BATCH_SIZE, size)
    return count / drain(queue, count, size)


def run(plan: Plan) -> Iterator[Case]:
    contenders = (LEASE_TABLE, PGMQ, UNKEYED, KEYED)
    for size, count in ((1, plan.size(5_000)), (100, plan.size(50_000))):
        with fresh_database(durable=False) as database:
            rates = medians_of(plan.race(database, contenders, partial(rate, count, size)), float)
        yield compare(f"lease and ack, {size} at a time", rates, "msg/s", TWICE_THE_BEST)
