"""A throwaway RabbitMQ node that listens only on the loopback address."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .sandbox import workplace

# The program in PATH insists on being the system's node.
SERVER = Path("/usr/lib/rabbitmq/bin/rabbitmq-server")
CLIENT = Path("build/bench/amqp_load")
LOOPBACK = "127.0.0.1"
STARTING_SECONDS = 120


def version() -> str | None:
    if not (SERVER.exists() and CLIENT.exists() and shutil.which("epmd")):
        return None
    return SERVER.resolve().parent.parent.name.rpartition("-")[2]


@dataclass(frozen=True)
class Node:
    port: int
    password: str

    def rate(
        self, publishers: int, seconds: float, batch: int, reconnects: bool, body: str
    ) -> float:
        arguments = (CLIENT, self.port, publishers, seconds, batch, int(reconnects), body)
        environment = {"AMQP_PASSWORD": self.password}
        return float(subprocess.check_output(list(map(str, arguments)), env=environment))


def _free_ports(count: int) -> Iterator[int]:
    """Each is held until all are known, so that they differ."""
    with ExitStack() as stack:
        for _ in range(count):
            yield stack.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1]


@contextmanager
def _serving(command: list[str], port: int, **arguments: Any) -> Iterator[None]:
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, start_new_session=True, **arguments
    ) as process:
        try:
            deadline = time.monotonic() + STARTING_SECONDS
            while not _is_listening(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise TimeoutError(f"{command[0]} did not start")
                time.sleep(0.1)
            yield
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


@contextmanager
def throwaway_node() -> Iterator[Node]:
    amqp_port, distribution_port, epmd_port = _free_ports(3)
    node = Node(amqp_port, secrets.token_hex(16))
    with workplace() as (directory, arguments):
        (directory / "rabbitmq.conf").write_text(
            f"listeners.tcp.only = {LOOPBACK}:{node.port}\n"
            f"default_user = bench\ndefault_pass = {node.password}\n"
        )
        arguments["env"] = {
            "PATH": os.environ["PATH"],
            "HOME": directory,
            "LANG": "C.UTF-8",
            "ERL_EPMD_ADDRESS": LOOPBACK,
            "ERL_EPMD_PORT": str(epmd_port),
            "RABBITMQ_NODENAME": "bench@localhost",
            "RABBITMQ_DIST_PORT": str(distribution_port),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "-kernel inet_dist_use_interface {127,0,0,1}",
            "RABBITMQ_CONF_ENV_FILE": directory / "environment",
            "RABBITMQ_CONFIG_FILE": directory / "rabbitmq.conf",
            "RABBITMQ_ADVANCED_CONFIG_FILE": directory / "advanced.config",
            "RABBITMQ_ENABLED_PLUGINS_FILE": directory / "plugins",
            "RABBITMQ_MNESIA_BASE": directory / "data",
            "RABBITMQ_LOG_BASE": directory / "log",
        }
        # Erlang would otherwise start a port mapper that outlives the node.
        with (
            _serving(["epmd"], epmd_port, stderr=subprocess.DEVNULL, **arguments),
            _serving([str(SERVER)], node.port, **arguments),
        ):
            yield node
