"""Whether find_messages costs more in a deep queue."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from .. import fragments, traffic
from ..cases import (
    Case,
    against_itself,
    at_most,
)
from ..contenders import MANY_KEYS
from ..database import BATCH_SIZE, Queue, fresh_queue
from ..plan import Plan

SQL = fragments.beside(__file__)


@contextmanager
def filled_queue(depth: int) -> Iterator[Queue]:
    with fresh_queue(MANY_KEYS, durable=False) as queue:
        queue.run(SQL["create_sought"])
        traffic.send_batches(queue, depth, SQL["post_and_sample"])
        yield queue


def cost(by: str, matches: int, queue: Queue) -> float:
    return queue.seconds(SQL["look_up"], by=by, matches=matches) / BATCH_SIZE * 1e6


def run(plan: Plan) -> Iterator[Case]:
    depth = plan.size(5_000_000)
    with filled_queue(BATCH_SIZE) as small, filled_queue(depth) as large:
        large.run("CHECKPOINT")
        for by, matches in (("message_id", 1), ("key", 10)):
            costs = plan.medians((small, large), partial(cost, by, matches))
            work = f"look up by {by} among {depth:,}"
            pair = {MANY_KEYS: (costs[small], costs[large])}
            yield against_itself(work, pair, "µs", at_most(2, f"among {BATCH_SIZE:,}"))
