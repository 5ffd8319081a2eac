"""What topics, delays, leases and half messages cost the queues that do not use them."""

from collections.abc import Iterator
from functools import partial
from operator import itemgetter

from .. import fragments, traffic
from ..cases import (
    Case,
    against_itself,
    at_most,
)
from ..contenders import KEYED, UNKEYED
from ..database import BATCH_SIZE, Queue, fresh_database
from ..plan import Plan, medians_of

SQL = fragments.beside(__file__)


def rates(singles: int, batched: int, queue: Queue) -> dict[str, float]:
    traffic.warm_up(queue)
    return {
        "post, one": singles / traffic.send_singly(queue, singles),
        "receive, one": singles / traffic.receive_singly(queue, singles),
        f"post, {BATCH_SIZE:,}": batched / traffic.send_batches(queue, batched, "{send_rows}"),
        f"receive, {BATCH_SIZE:,}": batched / traffic.receive_batches(queue, batched),
    }


def run(plan: Plan) -> Iterator[Case]:
    plan = plan.with_more_rounds()
    measure = partial(rates, plan.size(5_000), plan.size(100_000))
    with fresh_database(durable=False) as bare, fresh_database(durable=False) as loaded:
        pairs = {c: (Queue(bare, c), Queue(loaded, c)) for c in (UNKEYED, KEYED)}
        pairs[KEYED][1].run(SQL["use_everything"], count=plan.size(10_000))
        loaded.run("CHECKPOINT")
        samples = plan.samples([queue for pair in pairs.values() for queue in pair], measure)

    for shape in samples[pairs[KEYED][0]][0]:
        costs = {q: 1e6 / rate for q, rate in medians_of(samples, itemgetter(shape)).items()}
        work = f"{shape} a commit, beside topics, delays, leases and half messages"
        figures = {c: (costs[without], costs[beside]) for c, (without, beside) in pairs.items()}
        yield against_itself(work, figures, "µs", at_most(1.03, "without"))
