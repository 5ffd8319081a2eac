"""What checking that a body is XML adds to a post."""

from collections.abc import Iterator
from typing import NamedTuple

from .. import fragments
from ..cases import (
    Case,
    against_itself,
    at_most,
)
from ..contenders import UNKEYED
from ..database import fresh_queue
from ..plan import Plan

SQL = fragments.beside(__file__)


class Check(NamedTuple):
    message_type: str
    extra: str


NONE = Check("unchecked", "document")
BY_BROKER = Check("checked", "document")
BY_POSTGRES = Check("unchecked", "xml_is_well_formed(document)")


def run(plan: Plan) -> Iterator[Case]:
    count = plan.size(50_000)
    with fresh_queue(UNKEYED, durable=False) as queue:
        queue.run(SQL["create_types"])

        def cost(check: Check) -> float:
            return (
                queue.seconds(SQL["post_documents"], count=count, **check._asdict()) / count * 1e6
            )

        costs = plan.medians((NONE, BY_BROKER, BY_POSTGRES), cost)
        queue.check(f"count(*) = {3 * plan.rounds * count} FROM {{waiting}}")

    added = {UNKEYED: (costs[BY_POSTGRES] - costs[NONE], costs[BY_BROKER] - costs[NONE])}
    work = "`well_formed_xml`, a body"
    yield against_itself(work, added, "µs", at_most(1.2, "`xml_is_well_formed`"))
