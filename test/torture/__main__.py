"""Runs clients against two sites, crashes those again and again, and checks what came of it."""

import argparse
import logging
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from . import checker, clients
from .checker import Fault
from .clients import Client, Service
from .servers import PATIENCE, Site, value, wait_until
from .watcher import Watcher

CRASHES = ["kill -9 of a backend", "immediate shutdown", "kill -9 of the postmaster"]
PLANTS = ["loss", "duplicate", "swap", "rollback", "overlap", "oversleep", "tamper"]
SMALLEST_POOLS = [
    "broker.max_active_queues = 1",
    "broker.group_lock_slots = 1",
    "broker.bookmark_slots = 3",
]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="torture", description=__doc__)
    add = parser.add_argument
    add("--crashes", type=int, default=20, help="crash at least this often (%(default)s)")
    add("--messages", type=int, default=500_000, help="commit at least this many (%(default)s)")
    add("--minutes", type=float, default=30, help="fail if that takes longer (%(default)s)")
    add("--smallest-pools", action="store_true", help="shared memory for one queue only")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="a server setting")
    add("--plant", action="append", default=[], choices=PLANTS, help="a fault to be caught")
    add("--seed", type=int, default=random.randrange(10**9))
    add("--directory", type=Path, required=True, help=argparse.SUPPRESS)
    return parser.parse_args()


class Torture:
    def __init__(self, options: argparse.Namespace, sockets: Path) -> None:
        self.options = options
        self.rng = random.Random(options.seed)
        self.near = Site(options.directory, sockets, 5001)
        self.far = Site(options.directory, sockets, 5003)
        self.sites = [self.near, self.far]
        self.crashes: Counter[str] = Counter()
        self.clients: list[Client] = []
        self.consumed: Counter[str] = Counter()

        self.services = [
            Service("polled", 4000, 80_000),
            Service("leased", 200, 2000),
            Service("handled", 20, 200, "handle_one"),
            Service("batched", 200, 2000, "handle_many", batch_size=40),
            Service("looped", 1000, 8000, "handle_in_loop"),
            Service("remote", 2000, 20_000),
        ]
        self.awaited = Service("awaited", 30, 0)
        self.watcher = Watcher(self.awaited.name)

    def set_up(self) -> None:
        settings = (SMALLEST_POOLS if self.options.smallest_pools else []) + self.options.set
        for site, other, service in (
            (self.near, self.far, "remote"),
            (self.far, self.near, "origin"),
        ):
            site.primary.create(settings)
            with site.connect() as connection:
                connection.execute(Path(__file__).with_name("schema.sql").read_text())
                connection.execute(
                    f"""CREATE SERVER other FOREIGN DATA WRAPPER broker
                            OPTIONS (host '{other.hosts}', port '{other.ports}', dbname 'postgres');
                        CREATE USER MAPPING FOR postgres SERVER other;
                        SELECT broker.create_route('other', '{service}', 'other')"""
                )
        with self.near.connect() as near, self.far.connect() as far:
            near.execute("CALL create_service('origin', 'handle_reply')")
            for each in [*self.services, self.awaited]:
                (far if each.name == "remote" else near).execute(
                    "CALL create_service(%s, %s, %s)", [each.name, each.activation, each.batch_size]
                )
                near.execute("CALL create_streams(%s)", [each.name])
            for token, fault in enumerate(self.options.plant, 10**13):
                if fault == "tamper":
                    near.execute("CALL tamper()")
                elif fault != "oversleep":
                    near.execute("CALL plant(%s, %s)", [fault, token])
        for site in self.sites:
            site.replicate()

    def oversleep(self) -> None:
        """Leaves a message to a reader that will not wake for it, as it waits at another queue."""
        with self.near.connect() as connection:
            connection.execute("CALL create_service('elsewhere')")
            connection.execute("SELECT send(%s, %s, 1)", [self.awaited.name, 10**14 - 1])
        decoys = self.hire(1, self.near, partial(clients.sleep_and_receive, "elsewhere"))
        wait_until(lambda: self.watcher.faults, "the watcher reports the planted sleeper")
        dismiss(decoys)

    def hire(self, count: int, site: Site, step: Callable[[Client], None]) -> list[Client]:
        hired = [Client(site, step, self.rng.getrandbits(64)) for _ in range(count)]
        self.clients += hired
        for client in hired:
            client.start()
        return hired

    def tally(self) -> tuple[int, int]:
        """Returns how many were sent and consumed, and lets senders make up the backlogs."""
        consumed = totals(self.near, "consumed") + totals(self.far, "consumed")
        sent = totals(self.near, "sent")
        for service in self.services:
            service.credit = service.largest_backlog - sent[service.name] + consumed[service.name]
        self.consumed = consumed
        return sent.total(), consumed.total()

    def crash(self) -> None:
        count = self.crashes.total()
        site = self.far if self.rng.random() < 0.25 else self.near
        how = "promotion" if count % 20 == 3 else CRASHES[count % len(CRASHES)]
        self.watcher.conclude()
        site.crash(how, self.rng)
        self.crashes[how] += 1

    def torment(self) -> Iterator[Fault]:
        self.hire(1, self.near, self.watcher.look)
        if "oversleep" in self.options.plant:
            self.oversleep()
        self.hire(1, self.near, partial(clients.sleep_and_receive, self.awaited.name))
        for step in clients.sleep_and_receive, partial(clients.lease, timeout=None):
            self.hire(1, self.near, partial(clients.step_and_rest, step, self.awaited.name))
        self.hire(3, self.near, partial(clients.receive, ["polled"] * 30 + ["leased", "batched"]))
        self.hire(2, self.near, partial(clients.lease, "leased"))
        self.hire(2, self.far, partial(clients.receive, ["remote"]))
        for site in self.sites:
            self.hire(1, site, clients.tidy)
            self.hire(1, site, clients.check_queues)
        tormentors = [
            *self.hire(4, self.near, partial(clients.send, self.services)),
            *self.hire(1, self.near, partial(clients.trickle, self.awaited)),
            *self.hire(1, self.near, partial(clients.cancel, ["polled", "leased", "handled"])),
            *self.hire(1, self.near, clients.interrupt),
            *self.hire(1, self.far, clients.interrupt),
        ]
        options = self.options
        start = time.monotonic()
        while (
            sent := self.tally()[0]
        ) < options.messages or self.crashes.total() < options.crashes:
            elapsed = time.monotonic() - start
            if elapsed > options.minutes * 60:
                yield Fault("too slow", f"{sent} messages and {self.crashes.total()} crashes")
                break
            time.sleep(self.rng.uniform(0.1, 1))

            # Keep the crashes in step with the messages, to spread them over the run.
            if self.crashes.total() * options.messages <= sent * options.crashes > 0:
                self.crash()
                if self.crashes.total() % 10 == 0:
                    print(f"{elapsed:.0f} s: {self.crashes.total()} crashes, {sent:,} messages")
        dismiss(tormentors)

    def unfinished(self) -> int:
        """Counts along the way that messages travel, so that none slips past."""
        query = """
            SELECT (SELECT count(*) FROM pg_prepared_xacts)
                 + (SELECT count(*) FROM broker.transmission_queue)
                 + (SELECT count(*) FROM broker.service_queues, broker.find_messages(queue))"""
        total = 0
        for site in self.sites:
            with site.connect() as connection:
                total += value(connection, query)
        return total

    def drain(self) -> Iterator[Fault]:
        """Nothing is sent or restarted now, so a message that was overlooked stays."""
        progress, progressed_at = self.tally(), time.monotonic()
        while left := self.unfinished():
            if (now := self.tally()) != progress:
                progress, progressed_at = now, time.monotonic()
            elif time.monotonic() - progressed_at > PATIENCE:
                yield Fault("stuck", f"{left} messages or prepared transactions")
                break
            time.sleep(0.3)
        dismiss(self.clients)

    def check(self) -> Iterator[Fault]:
        with self.near.connect() as near, self.far.connect() as far:
            runs = checker.read_runs(near) + checker.read_runs(far)
            yield from checker.check_ledgers(checker.read_batches(near), runs)
            for connection in near, far:
                connection.execute("SELECT check_queue(queue) FROM broker.service_queues")
        yield from self.watcher.faults.values()
        for site in self.sites:
            command = ["pg_amcheck", "--install-missing", "--heapallindexed", "--schema=broker"]
            if subprocess.run([*command, site.primary.address]).returncode != 0:
                yield Fault("corruption", f"pg_amcheck objects to {site.primary.data}")
            yield from checker.check_log(site.primary.log)
            yield from checker.check_log(site.standby.log)


def totals(site: Site, ledger: str) -> Counter[str]:
    with site.connect() as connection:
        rows = connection.execute(f"SELECT service, sum(count) FROM {ledger} GROUP BY 1")
        return Counter({row[0]: row[1] for row in rows})


def dismiss(hired: list[Client]) -> None:
    for client in hired:
        client.done.set()
    for client in hired:
        wait_until(client.leave, f"a client has left {client.step}")


def main() -> int:
    options = parse_arguments()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    logging.getLogger("psycopg").setLevel(logging.ERROR)
    print(f"seed {options.seed}")
    with ExitStack() as stack:
        torture = Torture(options, Path(stack.enter_context(tempfile.TemporaryDirectory())))
        for site in torture.sites:
            stack.callback(site.stop)
        torture.set_up()
        faults = [*torture.torment(), *torture.drain(), *torture.check()]
        sent, _ = torture.tally()

    print(f"{torture.crashes.total()} crashes: {dict(torture.crashes)}")
    print(f"{sent:,} messages: {dict(torture.consumed)}")
    shown: Counter[str] = Counter()
    for fault in faults:
        shown[fault.kind] += 1
        if shown[fault.kind] <= 10:
            print(f"FAULT {fault.kind}: {fault.detail}")
    print("faults: " + ", ".join(sorted(shown)) if faults else "no faults")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
