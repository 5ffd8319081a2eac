"""Whether a message costs more beside dead rows, a deep queue, a locked group or delays."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager

from .. import fragments, traffic
from ..contenders import OURS, TABLE, Contender
from ..database import BATCH_SIZE, Queue, Session, fresh_queue
from ..plan import Plan
from ..report import Row, at_least, at_most, relative

SQL = fragments.beside(__file__)
RECEIVES = 2 * BATCH_SIZE

Obstacle = Callable[[Contender, int], AbstractContextManager[Queue]]


def rates_under_old_snapshot(contender: Contender, count: int) -> list[float]:
    """Return the rate over each tenth of the messages."""
    tenth = count // 10
    with (
        fresh_queue(contender, durable=False) as queue,
        closing(Session(queue.session.database)) as holder,
    ):
        traffic.warm_up(queue)
        holder.run(SQL["hold_snapshot"])
        return [tenth / traffic.pass_singly(queue, tenth) for _ in range(10)]


def run_old_snapshot(plan: Plan) -> Iterator[Row]:
    # The table's time grows with the square of the count, so it gets far fewer.
    for contenders, count in (([TABLE], plan.size(10_000)), (list(OURS), plan.size(300_000))):
        work = f"the last tenth of {count:,} single messages, with an old snapshot held"
        for contender in contenders:
            first, *_, last = rates_under_old_snapshot(contender, count)
            yield relative(work, contender, last, "msg/s", ("the first", first), at_least(0.8))


@contextmanager
def deep_queue(contender: Contender, depth: int) -> Iterator[Queue]:
    with fresh_queue(contender, durable=False) as queue:
        traffic.send_batches(queue, depth)
        yield queue


@contextmanager
def locked_group(contender: Contender, depth: int) -> Iterator[Queue]:
    with (
        fresh_queue(contender, durable=False) as queue,
        closing(Session(queue.session.database)) as holder,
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


def compare_depths(plan: Plan, work: str, obstacle: Obstacle, depth: int) -> Iterator[Row]:
    for contender in OURS:
        with obstacle(contender, BATCH_SIZE) as small, obstacle(contender, depth) as large:
            large.run("CHECKPOINT")
            costs = plan.medians((small, large), receive_cost)
        baseline = (f"with {BATCH_SIZE:,}", costs[small])
        yield relative(work, contender, costs[large], "µs", baseline, at_most(1.5))


def run_deep_queue(plan: Plan) -> Iterator[Row]:
    depth = plan.size(5_000_000)
    return compare_depths(plan, f"receive with {depth:,} waiting", deep_queue, depth)


def run_locked_group(plan: Plan) -> Iterator[Row]:
    depth = plan.size(1_000_000)
    return compare_depths(plan, f"receive past a locked group of {depth:,}", locked_group, depth)


def run_delayed(plan: Plan) -> Iterator[Row]:
    depth = plan.size(1_000_000)
    return compare_depths(plan, f"receive beside {depth:,} delayed posts", delayed_posts, depth)
