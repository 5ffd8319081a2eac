"""One send a durable commit, from a client."""

import re
import subprocess
from collections.abc import Iterator
from functools import partial

from ..contenders import EVERYONE, TABLE, Contender
from ..database import BODY_BYTES, fresh_queue
from ..plan import Plan
from ..report import Row, at_least, compare


def send_from_pgbench(count: int, contender: Contender) -> float:
    with fresh_queue(contender) as queue:
        statement = queue.expand("{send_one}", body="CAST(:body AS text)")
        output = subprocess.check_output(
            [
                "pgbench",
                "--no-vacuum",
                "--protocol=prepared",
                f"--transactions={count}",
                f"--define=body={'x' * BODY_BYTES}",
                "--file=-",
                queue.session.database,
            ],
            input=statement.replace("PERFORM", "SELECT"),
            text=True,
        )
    return float(re.findall(r"^tps = ([\d.]+)", output, flags=re.MULTILINE)[0])


def run(plan: Plan) -> Iterator[Row]:
    rates = plan.medians(plan.available(*EVERYONE), partial(send_from_pgbench, plan.size(2_000)))
    work = "one send a durable commit, from pgbench"
    yield from compare(work, rates, "msg/s", TABLE, at_least(0.9))
