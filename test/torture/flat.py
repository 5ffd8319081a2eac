"""Builds one random mix of states at two sizes, and compares what calls cost. See README.md."""

import argparse
import random
import statistics
import sys
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import psycopg

from .servers import Connection, value, wait_until

SIZES = 200, 2000
WAVES = 3
WARM_UP_ROUNDS = 2
ROUNDS = 11
MOST_GROWTH = 1.5

PRIORITIES = 2, 5, 8  # each has a service of its own, which is how a dialog gets one
KINDS = "unkeyed", "key", "dialog"
COMMITTED_STATES = "leased", "held", "failing", "delayed"
OPEN_STATES = "locked", "acking"

Message = dict[str, Any]


class Unit(NamedTuple):
    name: str
    slack: int  # for a B-tree that has gained a level, or a pruned page
    split: int  # the most that splitting pages adds to a call


UNITS = Unit("buffers", slack=5, split=30), Unit("bytes of WAL", slack=100, split=16384)

# For its status, queue_stats reads up to 256 rows of each lane, and the small size has fewer.
# So it may gain that many buffers, and the rest of its work, the tally, is measured apart.
# The quiet queue has the same rows at both sizes, and gets no such allowance.
ROWS_FOR_STATUS = 256 * 2 * len(PRIORITIES)


class Shape(NamedTuple):
    kind: str  # one of KINDS, or "group" for a large group of dialogs
    state: str
    priority: int
    backlog: int


@dataclass
class Recipe:
    many: list[Shape]  # repeated as often as the size asks
    long: list[Shape]  # one of each, with a backlog that grows with the size
    priority: int  # of the traffic that is measured
    has_old_snapshot: bool

    @classmethod
    def draw(cls, rng: random.Random, has_old_snapshot: bool) -> "Recipe":
        # An open transaction keeps dead rows as a snapshot does, so some recipes have neither.
        states = COMMITTED_STATES + (OPEN_STATES if has_old_snapshot or rng.random() < 0.5 else ())
        pairs = list(product(KINDS, states))
        pairs += rng.choices(pairs, [rng.random() ** 4 for _ in pairs], k=50 - len(pairs))
        many = [Shape(*pair, rng.choice(PRIORITIES), rng.randint(0, 3)) for pair in pairs]
        blocking = [state for state in states if state != "delayed"]
        long = [
            Shape(kind, state, rng.choice(PRIORITIES), 0)
            for kind in ("key", "dialog", "group")
            for state in ("subject", rng.choice(blocking))
        ]
        return cls(many, long, rng.choice(PRIORITIES), has_old_snapshot)


class Dialog(NamedTuple):
    near: str
    far: str


@dataclass(eq=False)
class Stream:
    """An unkeyed post, a key, or a group of dialogs. Its messages have its name as their body."""

    name: str
    shape: Shape
    group: uuid.UUID
    dialogs: list[Dialog] = field(default_factory=list)
    lease: str = ""  # the arguments that name it

    def write(self, turn: int = 0, priority: int | None = None, more: str = "") -> str:
        """The call that adds a message."""
        if self.dialogs:
            return f"send('{self.dialogs[turn % len(self.dialogs)].far}', '{self.name}'::text)"
        key = f"'{self.name}'" if self.shape.kind == "key" else "NULL"
        return (
            f"post('at_{self.shape.priority}', '{self.name}'::text, key => {key},"
            f" priority => {priority or self.shape.priority}{more})"
        )


def name_of(message: Message) -> str:
    return bytes.fromhex(message["message_body"][2:]).decode()


def lease_of(message: Message) -> str:
    return f"'inbox', '{message['message_id']}', {message['attempts']}"


def perform(session: Connection, calls: Iterable[str], commits: bool = True) -> list[Any]:
    """Makes each call in a transaction of its own, and returns the first row of each."""
    results: list[Any] = value(session, "CALL perform(%s, %s, NULL)", list(calls), commits)
    return results


class Scene:
    """A database with a recipe built at one size. Nothing in its queue can be received."""

    def __init__(self, connect: Callable[[], Connection], recipe: Recipe, size: int, seed: int):
        self.rng = random.Random(seed)
        self.recipe = recipe
        self.size = size
        self.session = connect()
        self.connect = connect
        self.streams: dict[str, Stream] = {}

        self.session.execute(Path(__file__).with_name("flat.sql").read_text())
        for priority in PRIORITIES:
            self.session.execute("CALL create_level(%s)", [priority])
        if recipe.has_old_snapshot:
            connect().execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")

        long = [shape._replace(backlog=size // 2) for shape in recipe.long]
        streams = self.create(recipe.many * (size // len(recipe.many)) + long)
        self.subjects = [stream for stream in streams if stream.shape.state == "subject"]
        self.rng.shuffle(streams)
        self.build(streams)
        self.session.execute("CALL create_quiet_queue(%s)", [3 * size])
        self.session.execute("VACUUM")

    def create(self, shapes: list[Shape]) -> list[Stream]:
        streams = [
            Stream(f"s{number}", shape, self.new_group())
            for number, shape in enumerate(shapes, len(self.streams))
        ]
        self.streams |= {stream.name: stream for stream in streams}
        owners = [
            stream
            for stream in streams
            for _ in range({"dialog": 1, "group": stream.shape.backlog}.get(stream.shape.kind, 0))
        ]
        rows = self.session.execute(
            "SELECT * FROM open_dialogs(%s, %s)",
            [[f"at_{each.shape.priority}" for each in owners], [each.group for each in owners]],
        )
        for stream, row in zip(owners, rows, strict=True):
            stream.dialogs.append(Dialog(*row))
        return streams

    def begin(self) -> Connection:
        session = self.connect()
        session.execute("BEGIN")
        return session

    def new_group(self) -> uuid.UUID:
        return uuid.UUID(int=self.rng.getrandbits(128), version=4)

    def build(self, streams: list[Stream]) -> None:
        """Each wave's backlogs lie among those of the earlier waves, and before the next heads."""
        backlog: list[str] = []
        for wave in range(WAVES):
            heads = streams[wave::WAVES]
            self.block(heads)
            backlog += [
                stream.write(turn, self.rng.choice(PRIORITIES))
                for stream in heads
                if stream.shape.kind != "unkeyed" and stream.shape.state != "delayed"
                for turn in range(stream.shape.backlog)
            ]
            self.rng.shuffle(backlog)
            count = len(backlog) // (WAVES - wave)
            perform(self.session, backlog[:count])
            del backlog[:count]
            arguments = self.size // WAVES, list(PRIORITIES)
            self.session.execute("CALL pass_through('inbox', 'at_5', %s, %s)", arguments)

    def block(self, streams: list[Stream]) -> None:
        """Gives each a first message. All are leased, and go from there to their states."""

        def first_call(stream: Stream) -> str:
            if stream.shape.state != "delayed":
                return stream.write()
            if stream.dialogs:
                return f"begin_conversation_timer('{stream.dialogs[0].near}', '1 day')"
            return stream.write(more=", deliver_at => now() + '1 day'")

        def leases(state: str) -> list[str]:
            return [stream.lease for stream in streams if stream.shape.state == state]

        perform(self.session, map(first_call, streams))
        count = len(streams) - len(leases("delayed"))
        for message in perform(self.session, ["lease('inbox', '1 day', 1, '30 s')"] * count):
            assert message, "a first message never came"
            stream = self.streams[name_of(message)]
            assert not stream.lease, f"{stream.shape} does not block {message}"
            stream.lease = lease_of(message)
        assert all(perform(self.session, (f"nack({each}, '1 day')" for each in leases("held"))))

        # The second failure is the last that the queue allows.
        assert all(perform(self.session, (f"nack({each}, '0')" for each in leases("failing"))))
        failed = f"""SELECT count(*) = {len(leases("failing"))} FROM find_messages('inbox')
                     WHERE state = 'held' AND as_text(message_body) = ANY (%s)"""
        names = [stream.name for stream in streams if stream.shape.state == "failing"]

        def fail() -> object:
            while any(perform(self.session, ["receive('inbox')"] * 10, commits=False)):
                pass
            return value(self.session, failed, names)

        wait_until(fail, "the failing messages are held")

        assert all(perform(self.session, (f"nack({each}, '0')" for each in leases("locked"))))

        # An earlier wave's transactions would receive the backlogs of their own groups.
        transactions = [self.begin(), self.begin()]
        for _ in leases("locked"):
            query = "SELECT as_text(message_body) FROM receive('inbox', timeout => '30 s')"
            name = value(self.rng.choice(transactions), query)
            assert name and self.streams[name].shape.state == "locked", f"{name} came to be locked"
        for each in leases("acking"):
            assert value(self.rng.choice(transactions), f"SELECT ack({each})")


class Meter:
    """Makes calls in a scene, and notes what each has cost, its commit or rollback included."""

    def __init__(self, scene: Scene, connect: Callable[[], Connection]) -> None:
        self.scene = scene
        self.session = connect()
        self.session.execute("SET pg_stat_statements.track = top")
        self.spent = self.read()
        self.subject = ""
        self.is_warm = False
        self.costs: dict[str, list[tuple[int, ...]]] = defaultdict(list)
        self.warm_up = [0 for _ in UNITS]

    def read(self) -> tuple[int, ...]:
        return tuple(value(self.scene.session, "SELECT spent()"))

    def call(self, label: str, call: str, commits: bool = True) -> Any:
        [result] = perform(self.session, [call], commits)
        before, self.spent = self.spent, self.read()
        cost = tuple(new - old for new, old in zip(self.spent, before, strict=True))
        if self.is_warm:
            self.costs[f"{self.subject}: {label}"].append(cost)
        else:
            self.warm_up = [sum(pair) for pair in zip(self.warm_up, cost, strict=True)]
        return result

    def take(self, label: str, stream: Stream, call: str, commits: bool = True) -> Message:
        """Leave the call's bracket open. It waits only if the keeper is writing a failure down."""
        message: Message = self.call(label, f"{call})", commits) or self.call(
            label, f"{call}, timeout => '30 s')", commits
        )
        assert message, f"{self.subject}: {label} found nothing"
        assert name_of(message) == stream.name, f"{self.subject}: {label} found {message}"
        return message

    def receive(self, stream: Stream, label: str = "receive", commits: bool = True) -> Message:
        return self.take(label, stream, "receive('inbox'", commits)

    def lease(self, stream: Stream, label: str = "lease") -> None:
        stream.lease = lease_of(self.take(label, stream, "lease('inbox', '1 day'"))

    def write(self, stream: Stream, turn: int = 0) -> Any:
        return self.call("send" if stream.dialogs else "post", stream.write(turn))

    def find_nothing(self, label: str, more: str = "") -> None:
        message = self.call(label, f"receive('inbox'{more})")
        assert message is None, f"{self.subject}: {label} found {message}"

    def settle(self, stream: Stream) -> None:
        """Takes a lease through its life."""
        assert self.call("extend_lease", f"extend_lease({stream.lease}, '1 day')")
        assert self.call("nack", f"nack({stream.lease}, '0')")
        self.lease(stream, "lease after nack")
        assert self.call("ack", f"ack({stream.lease})")

    def consume(self, stream: Stream, supply: Callable[[], object]) -> None:
        """Takes a message in each way that there is."""
        supply()
        self.lease(stream)
        self.settle(stream)
        supply()
        self.receive(stream, "rolled-back receive", commits=False)
        self.receive(stream, "receive after rollback")
        supply()
        message = self.receive(stream)
        if stream.shape.kind != "unkeyed":
            supply()
            assert self.call("get_conversation_group", "get_conversation_group('inbox', '30 s')")
            if stream.dialogs:
                handle = stream.dialogs[-1].near
                self.write(stream, -1)
                self.take(
                    "receive by dialog", stream, f"receive('inbox', conversation => '{handle}'"
                )
            if stream.shape.kind != "group":
                named = f"conversation_group => '{message['conversation_group_id']}'"
                self.take("receive by group", stream, f"receive('inbox', {named}")
        self.call("queue_stats", "(SELECT * FROM queue_stats WHERE queue = 'inbox'::regclass)")
        self.call(
            "tally", "queue_tally((SELECT id FROM queue_def WHERE relation = 'inbox'::regclass))"
        )

    def cancel(self, stream: Stream) -> None:
        assert self.call("cancel", f"cancel('inbox', '{self.write(stream)}')")

    def move(self, dialog: Dialog, group: uuid.UUID, label: str = "move_conversation") -> None:
        self.call(label, f"move_conversation('{dialog.near}', '{group}')")

    def end(self, dialog: Dialog) -> None:
        self.call("end_conversation", f"end_conversation('{dialog.near}')")

    def pass_by(self, stream: Stream) -> None:
        """A new stream's messages arrive behind all the blocked ones, and are taken at once."""
        self.consume(stream, lambda: self.write(stream))
        if stream.dialogs:
            self.write(stream)
            self.move(stream.dialogs[0], self.scene.new_group())
            self.receive(stream, "receive after move")
            self.write(stream)
            self.end(stream.dialogs[0])
        else:
            self.cancel(stream)
        self.find_nothing("empty receive")

    def advance(self, stream: Stream) -> None:
        """A stream with a long backlog goes from one lease to the next."""
        self.settle(stream)
        self.lease(stream, "lease after ack")
        self.find_nothing("receive after lease")
        if stream.shape.kind == "key":
            self.cancel(stream)
        else:
            self.write(stream, -1)
            self.find_nothing("receive by dialog", f", conversation => '{stream.dialogs[-1].near}'")
        if stream.shape.kind == "dialog":
            self.move(stream.dialogs[0], self.scene.new_group())
        elif stream.shape.kind == "group":
            [guest] = self.scene.create([stream.shape._replace(kind="dialog")])
            self.write(guest)
            self.move(guest.dialogs[0], stream.group)
            self.find_nothing("receive after move")
            self.end(guest.dialogs[0])
        self.find_nothing("empty receive")

    def look_at_quiet_queue(self) -> None:
        self.subject = "quiet queue"
        for turn in range(WARM_UP_ROUNDS + ROUNDS):
            self.is_warm = turn >= WARM_UP_ROUNDS
            assert self.call("empty receive", "receive('quiet')") is None
            self.call("status", "(SELECT * FROM queue_stats WHERE queue = 'quiet'::regclass)")

    def repeat(self, subject: str, step: Callable[[Stream], None], streams: list[Stream]) -> None:
        self.subject = subject
        for turn, stream in enumerate(streams):
            self.is_warm = turn >= WARM_UP_ROUNDS
            step(stream)

    def run(self) -> None:
        scene = self.scene
        rounds = WARM_UP_ROUNDS + ROUNDS
        self.look_at_quiet_queue()
        for kind in KINDS:
            streams = scene.create([Shape(kind, "ready", scene.recipe.priority, 0)] * rounds)
            self.repeat(f"new {kind}", self.pass_by, streams)
        for stream in scene.subjects:
            self.repeat(f"leased {stream.shape.kind}", self.advance, [stream] * rounds)

        # These backlogs are never used up, so each must outrank the one before.
        kinds = random.Random(scene.recipe.priority).sample(["unkeyed", "key", "group"], 3)
        for kind, priority in zip(kinds, PRIORITIES, strict=True):
            [stream] = scene.create([Shape(kind, "ready", priority, scene.size // 2)])
            perform(scene.session, map(stream.write, range(stream.shape.backlog)))
            self.repeat(f"ready {kind}", lambda s: self.consume(s, lambda: None), [stream] * rounds)


def amortized(costs: list[int], unit: Unit) -> float:
    """The mean, less what page splits have added: chance decides which calls meet those."""
    usual = statistics.median(costs)
    return statistics.mean(max(min(cost, usual), cost - unit.split) for cost in costs)


def measure(address: str, recipe: Recipe, size: int, seed: int) -> dict[tuple[str, Unit], float]:
    with ExitStack() as stack:
        server = stack.enter_context(psycopg.connect(address, autocommit=True))
        server.execute("CREATE DATABASE flat")
        stack.callback(server.execute, "DROP DATABASE flat (FORCE)")

        def connect() -> Connection:
            settings = "-c search_path=public,broker -c statement_timeout=120s -c jit=off"
            session = psycopg.connect(address, dbname="flat", autocommit=True, options=settings)
            stack.callback(session.close)
            return session

        meter = Meter(Scene(connect, recipe, size, seed), connect)
        meter.run()

    costs = {}
    for index, unit in enumerate(UNITS):
        costs["warm-up, for each stream", unit] = meter.warm_up[index] / size
        for label, samples in meter.costs.items():
            costs[label, unit] = amortized([sample[index] for sample in samples], unit)
    return costs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address", help="a server that is set up as in 072_flat_cost.pl")
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--old-snapshot", action="store_true")
    parser.add_argument("--verbose", action="store_true", help="show the flat costs too")
    options = parser.parse_args()

    rng = random.Random(2 * options.seed + options.old_snapshot)
    recipe = Recipe.draw(rng, options.old_snapshot)
    print(f"seed {options.seed}, with {SIZES[0]} streams and with {SIZES[1]}")
    small, large = (measure(options.address, recipe, size, options.seed) for size in SIZES)
    assert any(small.values()), "pg_stat_statements has counted nothing"

    grown = 0
    for (label, unit), cost in small.items():
        reads_fronts = label.endswith("queue_stats") and unit.name == "buffers"
        slack = ROWS_FOR_STATUS if reads_fronts else unit.slack
        has_grown = large[label, unit] > MOST_GROWTH * cost + slack
        grown += has_grown
        if has_grown or options.verbose:
            verdict = "GROWS" if has_grown else "flat "
            print(f"{verdict} {label}: {cost:.0f} and {large[label, unit]:.0f} {unit.name}")
    print(f"{grown} of {len(small)} costs grow")
    return 1 if grown else 0


if __name__ == "__main__":
    sys.exit(main())
