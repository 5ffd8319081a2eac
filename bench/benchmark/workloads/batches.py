"""Transactions of each size, which may differ between sender and receiver."""

from collections.abc import Iterator

from .. import passes
from ..cases import Case
from ..contenders import EVERYONE, LIMIT
from ..database import BATCH_SIZE
from ..plan import Plan

SIZES = ((1, 1), (10, 10), (100, 100), (10_000, 10_000), (BATCH_SIZE, 1), (1, BATCH_SIZE))


def run(plan: Plan) -> Iterator[Case]:
    for send_size, receive_size in SIZES:
        shape = passes.Shape(send_size, receive_size, max(send_size, BATCH_SIZE))
        work = f"in by {send_size:,} a commit, out by {receive_size:,}"
        yield passes.race(plan, work, shape, (*EVERYONE, LIMIT), durable=False)
