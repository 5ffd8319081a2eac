"""The memory that a huge statement takes, and the processor time that idling takes."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from .. import fragments, traffic
from ..cases import (
    Case,
    at_most,
    compare,
)
from ..contenders import OURS, UNKEYED, WHOLE_DIALOG, Contender
from ..database import fresh_queue
from ..plan import Plan

SQL = fragments.beside(__file__)
IDLE_SECONDS = 3


def private_megabytes(pid: int) -> float:
    """Anonymous memory leaves out shared buffers and the program itself."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("RssAnon:")[2].split()[0]) / 1024


def cpu_milliseconds(pid: int) -> float:
    fields_after_name = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    user_ticks, system_ticks = fields_after_name[11:13]
    return (int(user_ticks) + int(system_ticks)) * 1000 / os.sysconf("SC_CLK_TCK")


def memory_growth(contender: Contender, count: int) -> float:
    with fresh_queue(contender) as queue, ThreadPoolExecutor() as background:
        before = peak = private_megabytes(queue.session.pid)
        statement = background.submit(queue.run, SQL["send_in_one_statement"], count=count)
        while wait([statement], timeout=0.005).not_done:
            peak = max(peak, private_megabytes(queue.session.pid))
        statement.result()
        queue.check(f"count(*) = {count} FROM {{waiting}}")
    return peak - before


def run_memory(plan: Plan) -> Iterator[Case]:
    for contenders, count in ((OURS, plan.size(5_000_000)), ((WHOLE_DIALOG,), plan.size(500_000))):
        work = f"private memory for one statement that sends {count:,}"
        growth = {c: memory_growth(c, count) for c in plan.available(*contenders)}
        yield compare(work, growth, "MB", at_most(100))


def run_idle(_plan: Plan) -> Iterator[Case]:
    with fresh_queue(UNKEYED) as queue:
        queue.run(SQL["activate"])
        traffic.send_singly(queue, 1)
        queue.session.wait_until("count(*) = 0 FROM unkeyed_queue")
        queue.session.wait_until_no_worker()

        pids = queue.session.column(SQL["our_processes"])
        assert pids, "the launcher is not running"
        before = sum(map(cpu_milliseconds, pids))
        time.sleep(IDLE_SECONDS)
        used = sum(map(cpu_milliseconds, pids)) - before
    work = f"processor time in {IDLE_SECONDS} idle seconds"
    yield compare(work, {UNKEYED: used}, "ms", at_most(0))
