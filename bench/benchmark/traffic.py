"""Sending and receiving in the server. Each function returns the seconds it took."""

from . import fragments
from .database import Queue

SQL = fragments.beside(__file__)


def _timed(queue: Queue, fragment: str, **values: object) -> float:
    return queue.seconds(SQL[fragment], **SQL, **values)


def send_batches(queue: Queue, count: int, send: str = "{send_batch}") -> float:
    return _timed(queue, "send_batches", count=count, send=send)


def publish(queue: Queue) -> float:
    return _timed(queue, "publish_sent")


def receive_batches(queue: Queue, count: int) -> float:
    return _timed(queue, "receive_batches", count=count)


def send_singly(queue: Queue, count: int) -> float:
    return _timed(queue, "singles", count=count, burst=count, loops="{send_loop}")


def receive_singly(queue: Queue, count: int) -> float:
    return _timed(queue, "singles", count=count, burst=count, loops="{receive_loop}")


def pass_singly(queue: Queue, count: int) -> float:
    """Receive each message before sending the next."""
    return _timed(queue, "singles", count=count, burst=1, loops="{send_loop}; {receive_loop}")
