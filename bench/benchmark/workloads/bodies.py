"""Bodies of each size and type, in and out."""

from collections.abc import Iterable, Iterator

from .. import passes
from ..bodies import BYTEA, JSONB, TEXT, XML, BodyType
from ..cases import Case
from ..contenders import EVERYONE, LIMIT
from ..plan import Plan

# By name: the bytes of a body, and the messages of a commit.
SIZES = {
    "20 B": (20, 1000),
    "100 B": (100, 1000),
    "2 kB": (2000, 1000),
    "64 kB": (64_000, 10),
    "10 MB": (10_000_000, 1),
}


def measure(plan: Plan, size: str, body_type: BodyType, is_compressible: bool = False) -> Case:
    body_bytes, batch = SIZES[size]
    shape = passes.Shape(batch, batch, batch, body_type, body_bytes, is_compressible)
    kind = f"{'compressible ' * is_compressible}{body_type.type}"
    # Compression can get round the WAL's bandwidth.
    contenders = EVERYONE if is_compressible else (*EVERYONE, LIMIT)
    work = f"in and out, {size} of {kind}, {batch:,} a commit"
    return passes.race(plan, work, shape, contenders, durable=True)


def other_types(plan: Plan, sizes: Iterable[str]) -> Iterator[Case]:
    for size in sizes:
        for body_type in (JSONB, XML, BYTEA):
            yield measure(plan, size, body_type)


def run_sizes(plan: Plan) -> Iterator[Case]:
    for size in ("20 B", "100 B", "2 kB", "64 kB"):
        yield measure(plan, size, TEXT)
    for size in ("2 kB", "64 kB"):
        yield measure(plan, size, TEXT, is_compressible=True)


def run_types(plan: Plan) -> Iterator[Case]:
    return other_types(plan, ("100 B", "2 kB"))


def run_large(plan: Plan) -> Iterator[Case]:
    yield from other_types(plan, ("64 kB",))
    plan = plan.with_fewer_rounds()
    yield measure(plan, "10 MB", TEXT)
    yield measure(plan, "10 MB", TEXT, is_compressible=True)
    yield from other_types(plan, ("10 MB",))
