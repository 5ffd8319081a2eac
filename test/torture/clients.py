"""What the clients do. Each repeats one step in its own thread, and reconnects when it must."""

import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import psycopg

from .servers import Connection, Site, value

# Marks a call that waits without a timeout, which would hide a missed wake-up.
SLEEPER = "/* sleeper */ "


@dataclass
class Service:
    name: str
    largest_batch: int
    largest_backlog: int
    activation: str | None = None
    batch_size: int = 10
    credit: int = 0  # how many more messages may be sent, so that the backlog stays bounded


class Client(threading.Thread):
    def __init__(self, site: Site, step: Callable[["Client"], None], seed: int) -> None:
        super().__init__(daemon=True)
        self.site = site
        self.step = step
        self.rng = random.Random(seed)
        self.done = threading.Event()
        self.connection: Connection

    def run(self) -> None:
        while not self.done.is_set():
            # Errors are judged from the servers' logs, which have those of the workers too.
            with suppress(psycopg.Error), self.site.connect() as self.connection:
                self.connection.execute(f"SET application_name = '{self.name}'")
                while not self.done.is_set():
                    self.step(self)
            time.sleep(0.1)

    def leave(self) -> bool:
        """Returns whether it has ended. A sleeper has to be cancelled for that."""
        self.join(0.1)
        if self.is_alive():
            with suppress(psycopg.Error), self.site.connect() as connection:
                connection.execute(
                    """SELECT pg_cancel_backend(pid) FROM pg_stat_activity
                       WHERE application_name = %s AND starts_with(query, %s)""",
                    [self.name, SLEEPER],
                )
        return not self.is_alive()

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def transact(self, work: Callable[[], object], times: int = 1) -> None:
        """Does the work in a transaction, any part of which may be rolled back."""
        execute = self.connection.execute
        execute("BEGIN")
        for _ in range(times):
            if self.chance(0.3):
                execute("SAVEPOINT s")
            else:
                work()
                continue
            work()
            execute("ROLLBACK TO s" if self.chance(0.25) else "RELEASE s")
        ending = "ROLLBACK" if self.chance(0.07) else "COMMIT"
        if self.chance(0.15) and self.site.may_prepare:
            name = f"'{self.rng.getrandbits(64)}'"
            execute(f"PREPARE TRANSACTION {name}")
            if self.chance(0.9):
                execute(f"{ending} PREPARED {name}")
        else:
            execute(ending)


def send(services: list[Service], client: Client) -> None:
    def batch() -> None:
        service = client.rng.choice(wanting)
        count = client.rng.randint(1, 5 if client.chance(0.25) else service.largest_batch)
        service.credit -= count
        token = client.rng.randrange(10**13, 10**14)
        value(client.connection, "SELECT send(%s, %s, %s)", service.name, token, count)

    wanting = [service for service in services if service.credit > 0]
    if wanting:
        client.transact(batch, client.rng.randint(1, 3))
    else:
        time.sleep(0.05)


def receive(queues: list[str], client: Client) -> None:
    def batch() -> None:
        top = client.rng.choice([1, 7, 300, 3000, 3000, 3000])
        arguments = client.rng.choice(queues), top, client.rng.choice([1, 1, 3, None])
        value(client.connection, "SELECT consume(%s, %s, %s, '20 ms')", *arguments)

    client.transact(batch, client.rng.randint(1, 2))


def is_empty(queue: str, client: Client) -> bool:
    return not value(client.connection, "SELECT true FROM broker.find_messages(%s) LIMIT 1", queue)


def trickle(service: Service, client: Client) -> None:
    """Sends a little, and mostly to an empty queue, as each send makes up for a missed wake-up."""
    time.sleep(0.02)
    if is_empty(service.name, client):
        for _ in range(client.rng.randint(1, 4)):
            send([replace(service, credit=1)], client)
        if client.chance(0.2):
            cancel([service.name], client)


def step_and_rest(step: Callable[[str, Client], None], queue: str, client: Client) -> None:
    """Leaves the queue to others at times, so that what it gave back has to wake one of them."""
    step(queue, client)
    if client.chance(0.5):
        while not is_empty(queue, client) and not client.done.wait(0.02):
            pass


def sleep_and_receive(queue: str, client: Client) -> None:
    query = SLEEPER + "SELECT consume(%s, %s, %s, NULL)"
    arguments = queue, client.rng.choice([1, 7, 300]), client.rng.choice([1, 1, None])
    client.transact(lambda: value(client.connection, query, *arguments))


def lease(queue: str, client: Client, timeout: str | None = "100 ms") -> None:
    top = client.rng.choice([1, 10, 100])
    query = ("" if timeout else SLEEPER) + "SELECT borrow(%s, %s, %s, '400 ms', %s)::text"
    messages = value(client.connection, query, queue, top, client.rng.randint(1, 2), timeout)
    if messages is not None and client.chance(0.95):
        done = top if client.chance(0.8) else client.rng.randrange(top)
        query = "SELECT settle(%s, %s::broker.message[], %s)"
        client.transact(lambda: value(client.connection, query, queue, messages, done))


def cancel(queues: list[str], client: Client) -> None:
    arguments = client.rng.choice(queues), str(client.rng.randrange(4))
    client.transact(lambda: value(client.connection, "SELECT cancel(%s, %s)", *arguments))
    time.sleep(0.1)


def interrupt(client: Client) -> None:
    """Cancels or terminates a client's backend or a worker, the launcher included."""
    time.sleep(client.rng.uniform(0, 0.4))
    client.connection.execute(
        f"""SELECT pg_{client.rng.choice(["cancel", "terminate"])}_backend(pid)
            FROM (SELECT pid FROM pg_stat_activity
                  WHERE backend_type LIKE 'broker %' OR application_name = 'broker link'
                     OR state = 'active' AND query ~ '^SELECT (send|consume|borrow|settle|cancel)'
                     OR state = 'active' AND query LIKE '{SLEEPER}%' AND random() < 0.1
                  ORDER BY random() LIMIT 1) victim"""
    )


def check_queues(client: Client) -> None:
    query = (
        "SELECT check_queue((SELECT queue FROM broker.service_queues ORDER BY random() LIMIT 1))"
    )
    start = time.monotonic()
    client.connection.execute(query)

    # Only a tally that has been read since the last crash can be checked.
    if client.chance(0.2):
        client.connection.execute("SELECT depth FROM broker.queue_stats")

    # A long queue's check must not crowd out the traffic.
    client.done.wait(0.02 + min(time.monotonic() - start, 1))


def tidy(client: Client) -> None:
    """Finishes abandoned prepared transactions, and vacuums: crashes keep autovacuum away."""
    time.sleep(0.1)
    query = "SELECT gid FROM pg_prepared_xacts WHERE prepared < now() - interval '200 ms'"
    for (name,) in client.connection.execute(query).fetchall():
        client.connection.execute(f"{client.rng.choice(['COMMIT', 'ROLLBACK'])} PREPARED '{name}'")
    if client.chance(0.03):
        client.connection.execute("VACUUM (SKIP_LOCKED)")
