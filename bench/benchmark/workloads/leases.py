"""Leasing and acknowledging, with a commit after each."""

from collections.abc import Iterator
from functools import partial

from .. import traffic
from ..contenders import KEYED, LEASE_TABLE, UNKEYED, Contender
from ..database import BATCH_SIZE, Queue, fresh_queue
from ..plan import Plan
from ..report import Row, at_least, compare


def drain(queue: Queue, count: int, size: int) -> float:
    if size == 1:
        return traffic.receive_singly(queue, count, receive_one="{lease_one}")
    return traffic.receive_batches(queue, count, receive_batch="{lease_batch}", lease_size=size)


def rate(count: int, size: int, contender: Contender) -> float:
    with fresh_queue(contender, durable=False) as queue:
        traffic.send_batches(queue, BATCH_SIZE + count)
        queue.run("{analyze}")
        drain(queue, BATCH_SIZE, size)
        return count / drain(queue, count, size)


def run(plan: Plan) -> Iterator[Row]:
    for size, count in ((1, plan.size(5_000)), (100, plan.size(100_000))):
        rates = plan.medians((LEASE_TABLE, UNKEYED, KEYED), partial(rate, count, size))
        work = f"lease and ack, {size} at a time"
        yield from compare(work, rates, "msg/s", LEASE_TABLE, at_least(2))
