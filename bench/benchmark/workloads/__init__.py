"""The workloads, by the names that choose them."""

from collections.abc import Callable, Iterator

from ..plan import Plan
from ..report import Row
from . import (
    backlog,
    bulk,
    bystanders,
    durable,
    keys,
    latency,
    leases,
    lookup,
    resources,
    routes,
    script,
    singles,
    timers,
    topics,
    triggers,
    validation,
)

WORKLOADS: dict[str, Callable[[Plan], Iterator[Row]]] = {
    "bulk": bulk.run,
    "singles": singles.run,
    "durable": durable.run,
    "trigger": triggers.run_row_trigger,
    "capture": triggers.run_capture,
    "latency": latency.run_busy,
    "wake-up": latency.run_idle,
    "snapshot": backlog.run_old_snapshot,
    "backlog": backlog.run_deep_queue,
    "locked": backlog.run_locked_group,
    "memory": resources.run_memory,
    "idle": resources.run_idle,
    "timers": timers.run_pending,
    "timer-delay": timers.run_delay,
    "xml": validation.run,
    "leases": leases.run,
    "fan-out": topics.run_fan_out,
    "tags": topics.run_tags,
    "delayed": backlog.run_delayed,
    "lookup": lookup.run,
    "keys": keys.run,
    "bystanders": bystanders.run,
    "routes": routes.run,
    "script": script.run,
}
