"""Servers that are children of this process, and the ways to bring them down."""

import os
import random
import shutil
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psycopg

Connection = psycopg.Connection[tuple[Any, ...]]

PATIENCE = 120

# Only processes crash here, never the kernel, so fsync would add nothing but time.
SETTINGS = """
shared_preload_libraries = 'broker'
listen_addresses = ''
fsync = off
jit = off
shared_buffers = 64MB
max_connections = 50
max_prepared_transactions = 50
max_worker_processes = 16
wal_keep_size = 256MB
wal_retrieve_retry_interval = 50ms
deadlock_timeout = 200ms
log_line_prefix = '%m [%p] %b %e '
log_checkpoints = off
"""


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting until {what}")
        time.sleep(0.02)


def value(connection: Connection, query: str, *arguments: object) -> Any:
    row = connection.execute(query, arguments or None).fetchone()
    return row[0] if row else None


def run(*command: object) -> None:
    subprocess.run([str(word) for word in command], check=True, stdout=subprocess.DEVNULL)


class Server:
    """Listens only on a socket in a private directory."""

    def __init__(self, directory: Path, sockets: Path, port: int) -> None:
        self.data = directory / f"data_{port}"
        self.log = directory / f"server_{port}.log"
        self.sockets = sockets
        self.port = port
        self.address = f"host={sockets} port={port} user=postgres dbname=postgres"
        self.process: subprocess.Popen[bytes] | None = None

    def create(self, settings: list[str]) -> None:
        run("initdb", "-NU", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", self.data)
        with (self.data / "postgresql.conf").open("a") as file:
            file.write(SETTINGS + "\n".join(settings) + "\n")
        self.start()

    def follow(self, primary: "Server") -> None:
        shutil.rmtree(self.data, ignore_errors=True)
        run(
            "pg_basebackup", "-NRc", "fast", "--no-manifest", "-d", primary.address, "-D", self.data
        )
        self.start()

    def connect(self) -> Connection:
        return psycopg.connect(self.address, autocommit=True)

    def answers(self, query: str = "SELECT true") -> bool:
        try:
            with self.connect() as connection:
                return bool(value(connection, query))
        except psycopg.OperationalError:
            return False

    def start(self) -> None:
        wait_until(self._is_up, f"the server of {self.log} is up")

    def _is_up(self) -> bool:
        # A postmaster refuses to start while a killed one's children live, so try again.
        if self.process is None or self.process.poll() is not None:
            command = ["postgres", f"-D{self.data}", f"-k{self.sockets}", f"-p{self.port}"]
            with self.log.open("a") as log:
                self.process = subprocess.Popen(command, stdout=log, stderr=log)
        return self.answers()

    def stop(self, how: signal.Signals = signal.SIGQUIT) -> None:
        if self.process is not None:
            self.process.send_signal(how)
            self.process.wait(PATIENCE)

    def kill_child(self, rng: random.Random) -> None:
        """Kills a worker or a client's backend, upon which the postmaster resets the rest."""
        with self.connect() as connection, suppress(psycopg.OperationalError):
            while True:
                children = connection.execute(
                    "SELECT pid FROM pg_stat_activity WHERE backend_type ~ '^(broker|client)'"
                ).fetchall()
                with suppress(ProcessLookupError):
                    os.kill(rng.choice(children)[0], signal.SIGKILL)
                connection.execute("SELECT pg_sleep(1)")


class Site:
    """A primary and its synchronous standby, which swap roles at each promotion."""

    def __init__(self, directory: Path, sockets: Path, port: int) -> None:
        self.primary = Server(directory, sockets, port)
        self.standby = Server(directory, sockets, port + 1)
        self.hosts = f"{sockets},{sockets}"
        self.ports = f"{port},{port + 1}"
        self.may_prepare = True  # the watcher turns this off at times

    def replicate(self) -> None:
        self.standby.follow(self.primary)
        with self.primary.connect() as connection:
            connection.execute("ALTER SYSTEM SET synchronous_standby_names = '*'")
            connection.execute("SELECT pg_reload_conf()")
        self._wait_for_standby()

    def _wait_for_standby(self) -> None:
        query = "SELECT true FROM pg_stat_replication WHERE sync_state = 'sync'"
        wait_until(lambda: self.primary.answers(query), "the standby is synchronous")

    def connect(self) -> Connection:
        address = f"{self.primary.address} target_session_attrs=read-write"
        return psycopg.connect(address, autocommit=True)

    def crash(self, how: str, rng: random.Random) -> None:
        if how == "kill -9 of a backend":
            self.primary.kill_child(rng)
        else:
            self.primary.stop(signal.SIGKILL if "postmaster" in how else signal.SIGQUIT)
        if how == "promotion":
            # Its commits must wait for the next standby from the start.
            with self.standby.connect() as connection:
                connection.execute("ALTER SYSTEM SET synchronous_standby_names = '*'")
                connection.execute("SELECT pg_reload_conf()")
                connection.execute("SELECT pg_promote(wait_seconds => %s)", [PATIENCE])
            self.primary, self.standby = self.standby, self.primary
            self.standby.follow(self.primary)
        self.primary.start()
        self._wait_for_standby()

    def stop(self) -> None:
        self.primary.stop()
        self.standby.stop()
