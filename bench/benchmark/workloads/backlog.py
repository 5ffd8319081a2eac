"""Whether a message costs more beside a deep queue, a locked group or delays."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager

from .. import fragments, traffic
from ..cases import (
    Case,
    against_itself,
    at_most,
)
from ..contenders import OURS, Contender
from ..database import BATCH_SIZE, Queue, fresh_queue
from ..plan import Plan

SQL = fragments.beside(__file__)
RECEIVES = 2 * BATCH_SIZE

Obstacle = Callable[[Contender, int], AbstractContextManager[Queue]]


@contextmanager
def deep_queue(contender: Contender, depth: int) -> Iterator[Queue]:
    with fresh_queue(contender, durable=False) as queue:
        traffic.send_batches(queue, depth)
        yield queue


@contextmanager
def locked_group(contender: Contender, depth: int) -> Iterator[Queue]:
    with (
        fresh_queue(contender, durable=False) as queue,
        closing(queue.session.another()) as holder,
    ):
        traffic.send_batches(queue, depth, SQL["post_held_group"])
        holder.run(queue.expand(SQL["hold_group"]))
        yield queue


@contextmanager
def delayed_posts(contender: Contender, depth: int) -> Iterator[Queue]:
    with fresh_queue(contender, durable=False) as queue:
        traffic.send_batches(queue, depth, SQL["post_delayed"])
        yield queue


def receive_cost(queue: Queue) -> float:
    traffic.send_batches(queue, RECEIVES)
    return traffic.receive_singly(queue, RECEIVES) / RECEIVES * 1e6


def compare_depths(plan: Plan, work: str, obstacle: Obstacle, depth: int) -> Iterator[Case]:
    pairs = {}
    for contender in plan.available(*OURS):
        with obstacle(contender, BATCH_SIZE) as small, obstacle(contender, depth) as large:
            large.run("CHECKPOINT")
            costs = plan.medians((small, large), receive_cost)
        pairs[contender] = (costs[small], costs[large])
    yield against_itself(work, pairs, "µs", at_most(1.5, f"with {BATCH_SIZE:,}"))


def run_deep_queue(plan: Plan) -> Iterator[Case]:
    depth = plan.size(5_000_000)
    return compare_depths(plan, f"receive with {depth:,} waiting", deep_queue, depth)


def run_locked_group(plan: Plan) -> Iterator[Case]:
    depth = plan.size(1_000_000)
    return compare_depths(plan, f"receive past a locked group of {depth:,}", locked_group, depth)


def run_delayed(plan: Plan) -> Iterator[Case]:
    depth = plan.size(1_000_000)
    return compare_depths(plan, f"receive beside {depth:,} delayed posts", delayed_posts, depth)
