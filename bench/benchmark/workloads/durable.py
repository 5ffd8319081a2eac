"""One send a durable commit, from a client."""

from collections.abc import Iterator
from functools import partial

from .. import pgbench, traffic
from ..cases import (
    TWICE_THE_BEST,
    Case,
    at_least,
    compare,
)
from ..contenders import EVERYONE, LIMIT
from ..database import Queue, fresh_database
from ..plan import Plan, medians_of


def send_from_pgbench(count: int, queue: Queue) -> float:
    end_times = pgbench.run(queue, "{send_one}", f"--transactions={count}")
    if queue.contender != LIMIT:
        traffic.check_sent(queue, count)
    return pgbench.warm_rate(end_times)


def run(plan: Plan) -> Iterator[Case]:
    plan = plan.with_more_rounds()
    with fresh_database() as database:
        measure = partial(send_from_pgbench, plan.size(1_000))
        rates = medians_of(plan.race(database, (*EVERYONE, LIMIT), measure), float)
    work = "send 1 a durable commit, over the wire"
    yield compare(work, rates, "msg/s", TWICE_THE_BEST, at_least(0.9, "table"))
