"""Messages of a given shape, sent and received in the server for a given time."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from . import fragments
from .bodies import TEXT, BodyType
from .cases import TWICE_THE_BEST, Case, compare
from .contenders import Contender
from .database import BATCH_SIZE, BODY_BYTES, Queue, fresh_database
from .plan import Plan, medians_of
from .session import Session
from .tables import number

SQL = fragments.beside(__file__)
SLICE_SECONDS = 0.08


@dataclass(frozen=True)
class Shape:
    send_size: int = BATCH_SIZE
    receive_size: int = BATCH_SIZE
    burst: int = BATCH_SIZE
    body_type: BodyType = TEXT
    body_bytes: int = BODY_BYTES
    is_compressible: bool = False

    def suits(self, contender: Contender) -> bool:
        """A tick can gather several commits' messages, but not divide one's."""
        return not contender.needs_ticks or self.receive_size >= max(self.send_size, 2)

    def burst_for(self, contender: Contender) -> int:
        return self.receive_size if contender.needs_ticks else self.burst


class Pass(NamedTuple):
    messages: int
    sending: float
    receiving: float

    def rate(self) -> float:
        return self.messages / (self.sending + self.receiving)


@contextmanager
def database_for(shape: Shape, *, durable: bool) -> Iterator[tuple[Session, dict[str, object]]]:
    """Gives a database that holds the bodies, and the values that its queues need."""
    values: dict[str, object] = {
        **shape.body_type._asdict(),
        "body_bytes": shape.body_bytes,
        "random_bytes": 0 if shape.is_compressible else shape.body_bytes,
        "send_size": shape.send_size,
        "batch_size": shape.receive_size,
        "send": "{send_one}" if shape.send_size == 1 else "{send_batch}",
        "receive": "{receive_one}" if shape.receive_size == 1 else "{receive_batch}",
        "size": "{read}",
    }
    with fresh_database(durable=durable) as database:
        database.run(fragments.expand(SQL["create_bodies"], values))
        body_size = database.value(
            fragments.expand(SQL["body_size"], values | {"payload": "sample"})
        )
        yield database, values | {"body_size": body_size}


def _call(queue: Queue, burst: int, seconds: float, *, gather_statistics: bool) -> Pass:
    call = f"CALL {{name}}_pass({burst}, {seconds}, {gather_statistics}, NULL, NULL, NULL)"
    return Pass(*queue.session.row(queue.expand(call)))


def prepare(queue: Queue, warm_up_messages: int) -> None:
    queue.run(SQL["create_pass"])
    _call(queue, warm_up_messages, 0, gather_statistics=False)


def run(queue: Queue, shape: Shape, seconds: float, *, gather_statistics: bool = True) -> Pass:
    burst = shape.burst_for(queue.contender)
    return _call(queue, burst, seconds, gather_statistics=gather_statistics)


def as_case(work: str, samples: Mapping[Contender, list[Pass]]) -> Case:
    rates = medians_of(samples, Pass.rate)
    sends = medians_of(samples, lambda sample: 1e6 * sample.sending / sample.messages)
    receives = medians_of(samples, lambda sample: 1e6 * sample.receiving / sample.messages)
    case = compare(work, rates, "msg/s", TWICE_THE_BEST)
    for c in sorted(rates, key=rates.__getitem__):
        case.notes[c.column] = f"send {number(sends[c])} µs, receive {number(receives[c])} µs"
    return case


def race(
    plan: Plan, work: str, shape: Shape, contenders: Iterable[Contender], *, durable: bool
) -> Case:
    def measure(queue: Queue) -> Pass:
        prepare(queue, max(shape.send_size, shape.receive_size))
        return run(queue, shape, SLICE_SECONDS * plan.scale)

    with database_for(shape, durable=durable) as (database, values):
        return as_case(
            work, plan.race(database, filter(shape.suits, contenders), measure, **values)
        )
