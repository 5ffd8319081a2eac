"""Looks for a ready message that waits while a reader sleeps. See README.md."""

import time
from typing import NamedTuple

import psycopg

from .checker import Fault
from .clients import Client
from .servers import wait_until

LONGEST_WAIT = 1.0

# A machine that stalls stops the watcher too, so the time alone proves nothing.
FEWEST_LOOKS = 20


class Suspicion(NamedTuple):
    since: float
    looks: int


class Watcher:
    def __init__(self, queue: str) -> None:
        self.queue = queue
        self.suspicions: dict[str, Suspicion] = {}
        self.faults: dict[str, Fault] = {}

    def look(self, client: Client) -> None:
        """A suspicion lasts while each look finds the same message beside the same sleep."""
        time.sleep(LONGEST_WAIT / FEWEST_LOOKS)
        start = time.monotonic()
        try:
            rows = client.connection.execute("SELECT overlooked(%s)", [self.queue]).fetchall()
        except psycopg.Error:
            self.suspicions = {}
            raise
        suspicions = {}
        for (case,) in rows:
            since, looks = self.suspicions.get(case, Suspicion(time.monotonic(), 0))
            if start - since > LONGEST_WAIT and looks >= FEWEST_LOOKS:
                self.faults[case] = Fault("idle reader", case)
            elif case not in self.faults:
                suspicions[case] = Suspicion(since, looks + 1)
        self.suspicions = suspicions

        # The end of any prepared transaction wakes every sleeper, and would hide a missed wake-up.
        client.site.may_prepare = not suspicions and int(start) % 2 == 0

    def conclude(self) -> None:
        """Waits for the present suspicions to be settled, as a crash would destroy the evidence."""
        cases = set(self.suspicions)
        wait_until(lambda: cases.isdisjoint(self.suspicions), "the watcher has made up its mind")
