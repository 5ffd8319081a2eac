"""From a send and its commit to the consumer's first instruction."""

import statistics
import subprocess
from collections.abc import Iterator

from .. import fragments
from ..contenders import NOTIFY, OURS, Contender
from ..database import Queue, fresh_queue
from ..plan import Plan
from ..report import Row, absolute, at_most, compare

SQL = fragments.beside(__file__)
LISTEN_CLIENT = "build/bench/listen"
MESSAGES = 200


def listener_delays(queue: Queue, count: int) -> list[float]:
    command = [LISTEN_CLIENT, queue.session.database, str(count)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as listener:
        assert listener.stdout
        listener.stdout.readline()
        queue.run(SQL["send_stamps"], count=count)
        delays = [float(line) for line in listener.stdout]
    if listener.returncode:
        raise subprocess.CalledProcessError(listener.returncode, command)
    return delays


def handler_delays(queue: Queue, count: int) -> list[float]:
    queue.run(SQL["send_stamps"], count=count)
    queue.session.wait_until(f"count(*) >= {count} FROM delays")
    return queue.session.column("SELECT seconds FROM delays")


def busy_delay(contender: Contender) -> float:
    with fresh_queue(contender, durable=False) as queue:
        if contender == NOTIFY:
            return statistics.median(listener_delays(queue, MESSAGES))
        queue.run(SQL["create_handler"])
        return statistics.median(handler_delays(queue, MESSAGES))


def idle_delay(contender: Contender) -> float:
    with fresh_queue(contender, durable=False) as queue:
        queue.run(SQL["create_handler"])
        queue.session.wait_until_no_worker()
        return handler_delays(queue, 1)[0]


def run_busy(plan: Plan) -> Iterator[Row]:
    delays = plan.medians((NOTIFY, *OURS), busy_delay)
    work = "commit to a running handler's start"
    yield from compare(
        work, {c: d * 1e6 for c, d in delays.items()}, "µs", NOTIFY, at_most(1 / 1.5)
    )


def run_idle(plan: Plan) -> Iterator[Row]:
    for contender, delay in plan.medians(OURS, idle_delay).items():
        work = "commit to a handler's start, from idle"
        yield absolute(work, contender, delay * 1e3, "ms", at_most(20))
