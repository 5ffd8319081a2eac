"""From a send and its commit to the consumer's first instruction."""

import statistics
import subprocess
from collections.abc import Iterator

from .. import fragments
from ..cases import (
    Case,
    at_most,
    compare,
)
from ..contenders import NOTIFY, OURS, Contender
from ..database import Queue, fresh_queue
from ..plan import Plan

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


def run_busy(plan: Plan) -> Iterator[Case]:
    delays = plan.medians(plan.available(NOTIFY, *OURS), lambda c: busy_delay(c) * 1e6)
    yield compare("commit to a running handler's start", delays, "µs", at_most(1 / 1.5, "notify"))


def run_idle(plan: Plan) -> Iterator[Case]:
    delays = plan.medians(plan.available(*OURS), lambda c: idle_delay(c) * 1e3)
    yield compare("commit to a handler's start, from idle", delays, "ms", at_most(20))
