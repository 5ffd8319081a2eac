"""A handler with default options, which commits once for each message, draining a backlog."""

from collections.abc import Iterator
from functools import partial

from .. import fragments, traffic
from ..cases import Case, at_least, compare
from ..contenders import LIMIT, OURS, TABLE, Contender
from ..database import fresh_queue
from ..plan import Plan

SQL = fragments.beside(__file__)


def rate(count: int, durable: bool, contender: Contender) -> float:
    with fresh_queue(contender, durable=True, **SQL, count=count, durable_commit=durable) as queue:
        session = queue.session
        queue.run("{create_handled}")
        traffic.send_batches(queue, count, "{send_batch}")
        queue.run("{analyze}")
        queue.run("{drain}")
        session.wait_until(f"last_value = {count} FROM handled_turn_seq")
        session.wait_until(f"count(*) = {count} FROM handled")
        elapsed = session.value("SELECT max(handled_at) - min(handled_at) FROM handled")
    return (count - 1) / float(elapsed.total_seconds())


def run(plan: Plan) -> Iterator[Case]:
    contenders = plan.available(TABLE, LIMIT, *OURS)
    for durable, count, target in (
        (True, plan.size(3_000), at_least(0.9, "limit")),
        (False, plan.size(20_000), at_least(2, "table")),
    ):
        rates = plan.medians(contenders, partial(rate, count, durable))
        commit = "a durable" if durable else "an asynchronous"
        work = f"a handler drains {count:,}, {commit} commit each"
        yield compare(work, rates, "msg/s", target)
