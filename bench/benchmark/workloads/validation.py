"""What checking that a body is XML adds to a post."""

from collections.abc import Iterator
from typing import NamedTuple

from .. import fragments
from ..contenders import UNKEYED
from ..database import fresh_queue
from ..plan import Plan
from ..report import Row, at_most, relative

SQL = fragments.beside(__file__)


class Check(NamedTuple):
    message_type: str
    extra: str


NONE = Check("unchecked", "document")
BY_BROKER = Check("checked", "document")
BY_POSTGRES = Check("unchecked", "xml_is_well_formed(document)")


def run(plan: Plan) -> Iterator[Row]:
    count = plan.size(50_000)
    with fresh_queue(UNKEYED, durable=False) as queue:
        queue.run(SQL["create_types"])

        def cost(check: Check) -> float:
            return (
                queue.seconds(SQL["post_documents"], count=count, **check._asdict()) / count * 1e6
            )

        costs = plan.medians((NONE, BY_BROKER, BY_POSTGRES), cost)

    added = costs[BY_BROKER] - costs[NONE]
    baseline = ("`xml_is_well_formed`", costs[BY_POSTGRES] - costs[NONE])
    yield relative("`well_formed_xml`, a body", UNKEYED, added, "µs", baseline, at_most(1.2))
