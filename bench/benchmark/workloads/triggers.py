"""A bulk INSERT into a table whose row trigger sends. The INSERT's own cost is included."""

from collections.abc import Iterator
from functools import partial

from .. import fragments, traffic
from ..cases import (
    BEST,
    TWICE_THE_BEST,
    Case,
    at_least,
    compare,
)
from ..contenders import EVERYONE, KEYED, LIMIT, PGQ, PGQUE, ROW_KEYED
from ..database import BATCH_SIZE, Queue, fresh_database
from ..plan import Plan, medians_of

SQL = fragments.beside(__file__)


def insert_rate(count: int, function: str, queue: Queue) -> float:
    count = traffic.share(queue, count)
    queue.run(SQL["create_source"], function=function)
    queue.run(SQL["insert"], first=1, last=BATCH_SIZE)
    seconds = queue.seconds(SQL["insert"], first=BATCH_SIZE + 1, last=BATCH_SIZE + count)
    if queue.contender != LIMIT:
        queue.check(f"count(*) = {BATCH_SIZE + count} FROM {{waiting}}")
    return count / seconds


def with_row_trigger(count: int, queue: Queue) -> float:
    queue.run(SQL["create_sender"], body="NEW.body")
    return insert_rate(count, "{name}_send()", queue)


def run_row_trigger(plan: Plan) -> Iterator[Case]:
    with fresh_database() as database:
        measure = partial(with_row_trigger, plan.size(20_000))
        rates = medians_of(plan.race(database, (*EVERYONE, LIMIT), measure, **SQL), float)
    work = "bulk INSERT with a PL/pgSQL row trigger that sends"
    yield compare(work, rates, "rows/s", TWICE_THE_BEST, at_least(2.5, "pgq"))


def run_capture(plan: Plan) -> Iterator[Case]:
    with fresh_database() as database:
        measure = partial(insert_rate, plan.size(20_000), "{capture}")
        rates = medians_of(plan.race(database, (PGQ, PGQUE, KEYED, ROW_KEYED), measure), float)
    for keying, other in (("table", ROW_KEYED), ("row", KEYED)):
        work = f"bulk INSERT with `jsontriga`, or `capture` keyed by {keying}"
        figures = {c: rate for c, rate in rates.items() if c != other}
        yield compare(work, figures, "rows/s", at_least(3, BEST))
