"""One message a commit, in the server, without waiting for the disk."""

from collections.abc import Iterator
from functools import partial

from .. import traffic
from ..contenders import OURS, PGMQ, TABLE, WHOLE_DIALOG, Contender
from ..database import fresh_queue
from ..plan import Plan
from ..report import Row, at_least, at_most, compare

WARM_UP_MESSAGES = 10


def in_turn(count: int, contender: Contender) -> float:
    with fresh_queue(contender, durable=False) as queue:
        traffic.pass_singly(queue, WARM_UP_MESSAGES)
        return traffic.pass_singly(queue, count) / count


def fill_then_drain(count: int, contender: Contender) -> float:
    with fresh_queue(contender, durable=False) as queue:
        traffic.pass_singly(queue, WARM_UP_MESSAGES)
        sending = traffic.send_singly(queue, count)
        queue.run("{analyze}")
        return (sending + traffic.receive_singly(queue, count)) / count


def run(plan: Plan) -> Iterator[Row]:
    count = plan.size(5_000)
    contenders = plan.available(TABLE, PGMQ, *OURS, WHOLE_DIALOG)

    for shape, measure in (("in turn", in_turn), (f"{count:,} in, then out", fill_then_drain)):
        seconds = plan.medians(contenders, partial(measure, count))

        work = f"send and receive, one a commit, {shape}"
        rates = {c: 1 / each for c, each in seconds.items() if c != WHOLE_DIALOG}
        yield from compare(work, rates, "msg/s", TABLE, at_least(2))

        costs = {c: seconds[c] * 1e6 for c in (TABLE, WHOLE_DIALOG)}
        yield from compare(f"a whole dialog, {shape}", costs, "µs", TABLE, at_most(1.5))
