"""The workloads, by the names that choose them."""

from collections.abc import Callable, Iterator
from functools import partial

from ..cases import Case
from ..plan import Plan
from . import (
    backlog,
    batches,
    bodies,
    bulk,
    bystanders,
    clients,
    durable,
    growth,
    handlers,
    keys,
    lanes,
    latency,
    leases,
    lookup,
    path,
    preload,
    resources,
    routes,
    script,
    singles,
    snapshot,
    timers,
    topics,
    triggers,
    validation,
)

Workload = Callable[[Plan], Iterator[Case]]

SHORT: dict[str, Workload] = {
    "bulk": bulk.run,
    "singles": singles.run,
    "batches": batches.run,
    "sizes": bodies.run_sizes,
    "types": bodies.run_types,
    "interleaved": lanes.run_keys,
    "queues": lanes.run_queues,
    "priorities": lanes.run_priorities,
    "durable": durable.run,
    "clients": clients.run,
    "trigger": triggers.run_row_trigger,
    "capture": triggers.run_capture,
    "path-bulk": path.run_bulk,
    "path-single": path.run_single,
    "handlers": handlers.run,
    "latency": latency.run_busy,
    "wake-up": latency.run_idle,
    "keys": keys.run,
    "leases": leases.run,
    "fan-out": topics.run_fan_out,
    "routes": routes.run,
    "snapshot": partial(snapshot.run, 3, 15, 4),
    "growth": partial(growth.run, 50_000),
    "tags": topics.run_tags,
    "bystanders": bystanders.run,
    "preload": preload.run,
    "timer-delay": timers.run_delay,
    "idle": resources.run_idle,
    "xml": validation.run,
    "script": script.run,
}
LONG: dict[str, Workload] = {
    "large-bodies": bodies.run_large,
    "million-keys": lanes.run_million_keys,
    "million": partial(growth.run, 1_000_000),
    "backlog": backlog.run_deep_queue,
    "locked": backlog.run_locked_group,
    "delayed": backlog.run_delayed,
    "lookup": lookup.run,
    "timers": timers.run_pending,
    "memory": resources.run_memory,
    "long-snapshot": partial(snapshot.run, 15, 600, 70),
}
WORKLOADS = SHORT | LONG
