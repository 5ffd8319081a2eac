"""One message a commit, in the server, without waiting for the disk."""

from collections.abc import Iterator
from functools import partial

from .. import traffic
from ..cases import (
    TWICE_THE_BEST,
    Case,
    at_most,
    charted,
    compare,
)
from ..contenders import LIMIT, OURS, PGMQ, TABLE, WHOLE_DIALOG
from ..database import Queue, fresh_database
from ..plan import Plan, medians_of

WARM_UP_MESSAGES = 10


def in_turn(count: int, queue: Queue) -> float:
    count = traffic.share(queue, count)
    traffic.pass_singly(queue, WARM_UP_MESSAGES)
    return traffic.pass_singly(queue, count) / count


def fill_then_drain(count: int, queue: Queue) -> float:
    count = traffic.share(queue, count)
    traffic.pass_singly(queue, WARM_UP_MESSAGES)
    sending = traffic.send_singly(queue, count)
    queue.run("{analyze}")
    return (sending + traffic.receive_singly(queue, count)) / count


def run(plan: Plan) -> Iterator[Case]:
    count = plan.size(5_000)
    contenders = (TABLE, PGMQ, LIMIT, *OURS, WHOLE_DIALOG)

    for shape, measure in (("in turn", in_turn), (f"{count:,} in, then out", fill_then_drain)):
        with fresh_database(durable=False) as database:
            seconds = medians_of(plan.race(database, contenders, partial(measure, count)), float)

        rates = {c: 1 / each for c, each in seconds.items() if c != WHOLE_DIALOG}
        case = compare(f"in and out, 1 a commit, {shape}", rates, "msg/s", TWICE_THE_BEST)
        yield charted(case, "throughput", "In and out, 1 a commit") if measure is in_turn else case

        costs = {c: each * 1e6 for c, each in seconds.items() if c in (TABLE, WHOLE_DIALOG)}
        yield compare(f"a whole dialog, {shape}", costs, "µs", at_most(1.5, "table"))
