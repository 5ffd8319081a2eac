"""Messages that take turns among lanes, so that little packs: keys, queues or priorities."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

from .. import fragments, passes
from ..cases import Case
from ..contenders import DIALOG, INDEXED_TABLE, KEYED, KEYED_TABLE, OURS, PGMQ, TABLE, Contender
from ..database import BATCH_SIZE, another_queue
from ..plan import Plan

PRIORITY_LEVELS = 11
MOST_WARM_UP_MESSAGES = 10_000


def measure(
    plan: Plan,
    work: str,
    kind: str,
    lanes: int,
    shape: passes.Shape,
    contenders: Iterable[Contender],
) -> Case:
    """The rounds share their queues, because so many lanes are slow to set up."""
    sql = fragments.beside(__file__) | fragments.load(Path(__file__).with_name(f"lanes_{kind}.sql"))
    with passes.database_for(shape, durable=False) as (database, values), ExitStack() as stack:
        values |= sql | {
            "lanes": lanes,
            "per_key": max(1, shape.burst // lanes),
            "place": "0" if shape.send_size == 1 else "place",
        }
        queues = {}
        for contender in plan.available(*contenders):
            queue = queues[contender] = stack.enter_context(
                another_queue(database, contender, **values)
            )
            queue.run("DO $$ BEGIN FOR lane IN 1 .. {lanes} LOOP {add_lane}; END LOOP; END $$")

        def take_turn(contender: Contender) -> passes.Pass:
            # Another contender's lanes may have pushed these out of the caches.
            passes.prepare(queues[contender], min(shape.burst, MOST_WARM_UP_MESSAGES))
            return passes.run(queues[contender], shape, passes.SLICE_SECONDS * plan.scale)

        samples = plan.samples(queues, take_turn)
    return passes.as_case(work, samples)


def among_keys(plan: Plan, keys: int, size: int = BATCH_SIZE) -> Case:
    shape = passes.Shape(size, size, max(keys, BATCH_SIZE))
    work = f"in and out, {size:,} a commit, keys or dialogs: {keys:,}"
    tables = (KEYED_TABLE, INDEXED_TABLE) if size > 1 else (KEYED_TABLE,)
    return measure(plan, work, "keys", keys, shape, (*tables, KEYED, DIALOG))


def run_keys(plan: Plan) -> Iterator[Case]:
    for keys in (1, 100, plan.size(10_000)):
        yield among_keys(plan, keys)
    yield among_keys(plan, 100, size=1)


def run_million_keys(plan: Plan) -> Iterator[Case]:
    yield among_keys(plan.with_fewer_rounds(), plan.size(1_000_000))


def run_queues(plan: Plan) -> Iterator[Case]:
    for count in (1, max(2, round(1000 * min(plan.scale, 1)))):
        work = f"in and out, 1 a commit, queues: {count:,}"
        shape = passes.Shape(1, 1, max(count, 100))
        yield measure(plan, work, "queues", count, shape, (TABLE, PGMQ, *OURS))


def run_priorities(plan: Plan) -> Iterator[Case]:
    for size in (1, BATCH_SIZE):
        work = f"in and out, {size:,} a commit, at all {PRIORITY_LEVELS} priorities"
        shape = passes.Shape(size, size)
        yield measure(plan, work, "priorities", PRIORITY_LEVELS, shape, (TABLE, *OURS))
