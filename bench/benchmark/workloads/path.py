"""The whole path: from a row's trigger to the commit of the work that its message causes."""

import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import NamedTuple

import psycopg

from .. import fragments, pgbench, traffic
from ..cases import BEST, HALF_THE_BEST, Case, at_least, charted, compare
from ..contenders import LIMIT, OURS, PEERS, Contender
from ..database import Queue, another_queue, fresh_database
from ..plan import Plan, medians_of
from ..session import Session
from . import triggers

SQL = traffic.SQL | triggers.SQL | fragments.beside(__file__)
TIMING_PORT = "5434"
PERCENTILES = ("p50", "p99", "p99.9")
BULK_SECONDS = 0.2
PEAK_ROWS = 1000
PACED_SECONDS = 1.5


class Style(NamedTuple):
    label: str
    routine: str
    peers_work: str


STYLES = (
    Style("handler with batch_size", "handler", "handle_each"),
    Style("batch handler", "batch_handler", "handle_all"),
    Style("own loop", "own_loop", "handle_all"),
)


class Entrant(NamedTuple):
    contender: Contender
    consumer: str


class Outcome(NamedTuple):
    rate: float
    latencies: list[float]


def entrants(plan: Plan, style: Style) -> list[Entrant]:
    return [
        Entrant(c, style.routine if c.is_ours else "" if c == LIMIT else style.peers_work)
        for c in plan.available(*PEERS, LIMIT, *OURS)
    ]


@contextmanager
def activated(queue: Queue, routine: str) -> Iterator[None]:
    queue.run(SQL[routine])
    queue.run("{activate}")
    yield
    queue.run("{deactivate}")


@contextmanager
def polled(queue: Queue, work: str) -> Iterator[None]:
    with closing(queue.session.another()) as session, ThreadPoolExecutor() as background:
        consumer = background.submit(session.run, queue.expand("{consume}", tally=SQL[work]))
        try:
            yield
        finally:
            while not consumer.done():
                session.cancel()
                wait([consumer], timeout=1)
            if not isinstance(consumer.exception(), psycopg.errors.QueryCanceled):
                consumer.result()


def travel(database: Session, produce: Callable[[Queue], object], entrant: Entrant) -> Outcome:
    with another_queue(database, entrant.contender, **SQL) as queue, ExitStack() as stack:
        queue.run("{create_sender}", body="NEW.body")
        queue.run("{create_source}; {create_work}", function="{name}_send()")
        if entrant.consumer:
            consume = activated if entrant.contender.is_ours else polled
            stack.enter_context(consume(queue, entrant.consumer))
        queue.run("{insert_row}")
        queue.session.wait_until(queue.expand("{has_caught_up}"))

        start = time.time()
        produce(queue)
        queue.session.wait_until(queue.expand("{has_caught_up}"))
        queue.check("count(*) = (SELECT count(*) FROM {name}_source) FROM {end_of_path}")
        summary = queue.session.row(queue.expand("{summary}", start=start))
    return Outcome(*summary)


def insert_singly(rows: int, queue: Queue, *options: str) -> None:
    pgbench.run(queue, "{insert_row}", f"--transactions={rows}", *options)


def by_contender(
    plan: Plan, style: Style, figures: Mapping[Entrant, float]
) -> dict[Contender, float]:
    return {e.contender: figures[e] for e in entrants(plan, style) if e in figures}


def peak_rates(
    plan: Plan, database: Session, produce: Callable[[Queue], object]
) -> dict[Entrant, float]:
    everyone = [entrant for style in STYLES for entrant in entrants(plan, style)]
    return plan.medians(everyone, lambda entrant: travel(database, produce, entrant).rate)


def rate_cases(plan: Plan, rows: str, rates: Mapping[Entrant, float]) -> Iterator[Case]:
    for style in STYLES:
        work = f"trigger to commit, {style.label}, {rows} a commit"
        yield compare(work, by_contender(plan, style, rates), "msg/s", at_least(3, BEST))


def run_bulk(plan: Plan) -> Iterator[Case]:
    seconds = BULK_SECONDS * plan.scale
    with fresh_database(port=TIMING_PORT) as database:
        rates = peak_rates(plan, database, lambda q: q.run("{insert_in_bulk}", seconds=seconds))
    handler, batch_handler, own_loop = rate_cases(plan, "1,000 rows", rates)
    yield from (handler, charted(batch_handler, "throughput", "Trigger to batch handler"), own_loop)


def run_single(plan: Plan) -> Iterator[Case]:
    with fresh_database(port=TIMING_PORT) as database:
        peaks = peak_rates(plan, database, partial(insert_singly, plan.size(PEAK_ROWS)))
        yield from rate_cases(plan, "1 row", peaks)

        def at_half_peak(entrant: Entrant) -> Outcome:
            rate = peaks[entrant] / 2
            rows = max(10, round(rate * PACED_SECONDS * plan.scale))
            return travel(database, lambda q: insert_singly(rows, q, f"--rate={rate}"), entrant)

        paced = plan.with_fewer_rounds().samples((e for e in peaks if e.consumer), at_half_peak)

    for style in STYLES:
        for place, percentile in enumerate(PERCENTILES):
            latencies = medians_of(paced, partial(latency, place))
            work = f"trigger to commit, {style.label}, {percentile} at half the peak"
            case = compare(work, by_contender(plan, style, latencies), "ms", HALF_THE_BEST)
            yield charted(case, "latency", percentile) if style == STYLES[0] else case


def latency(place: int, outcome: Outcome) -> float:
    return outcome.latencies[place]
