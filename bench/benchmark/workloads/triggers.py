"""A bulk INSERT into a table whose row trigger sends. The INSERT's own cost is included."""

from collections.abc import Iterator
from functools import partial

from .. import fragments, traffic
from ..contenders import KEYED, OURS, PGMQ, PGQ, ROW_KEYED, TABLE, Contender
from ..database import Queue, fresh_queue
from ..plan import Plan
from ..report import Row, at_least, compare

SQL = fragments.beside(__file__)


def insert_rate(queue: Queue, count: int, function: str) -> float:
    traffic.warm_up(queue)
    queue.run(SQL["create_source"], function=function)
    return count / queue.seconds(SQL["insert"], count=count)


def with_row_trigger(count: int, contender: Contender) -> float:
    with fresh_queue(contender) as queue:
        queue.run(SQL["create_sender"], body="NEW.body")
        return insert_rate(queue, count, "send_row()")


def with_capture(count: int, contender: Contender) -> float:
    with fresh_queue(contender) as queue:
        return insert_rate(queue, count, "{capture}")


def run_row_trigger(plan: Plan) -> Iterator[Row]:
    contenders = plan.available(PGQ, TABLE, PGMQ, *OURS)
    rates = plan.medians(contenders, partial(with_row_trigger, plan.size(30_000)))
    work = "bulk INSERT with a PL/pgSQL row trigger that sends"
    yield from compare(work, rates, "rows/s", PGQ, at_least(2.5))


def run_capture(plan: Plan) -> Iterator[Row]:
    contenders = plan.available(PGQ, KEYED, ROW_KEYED)
    rates = plan.medians(contenders, partial(with_capture, plan.size(30_000)))
    work = "bulk INSERT with `capture` or `pgq.jsontriga`"
    yield from compare(work, rates, "rows/s", PGQ, at_least(3))
