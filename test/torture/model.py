"""Random operations in interleaved transactions, each checked against a model. See README.md.

The model gives every message and dialog a state. A transaction is a stack of changes to those
states, one for each savepoint. Nothing here may block, as one thread drives all the sessions, so
an operation stays off the streams that another transaction has touched where it could wait.
"""

import argparse
import random
from collections import ChainMap, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import psycopg

from .servers import Connection, wait_until

HOME = "(SELECT queue FROM services WHERE name = 'server')"
UNKEYED = "unkeyed"

SETUP = """
    SELECT create_queue(name, on_poison => 'ignore')
        FROM unnest(ARRAY['client', 'one', 'two']) name;
    SELECT create_service('client', 'client'), create_service('server', 'one');
"""

CHECK = """
    SELECT queue::text, problem
    FROM unnest('{client, one, two}'::regclass[]) queue, check_queue(queue) problem
"""

DDL = [
    "SELECT alter_service('server', 'one')",
    "SELECT alter_service('server', 'two')",
    f"SELECT alter_queue({HOME}::text, enabled => e) FROM unnest(ARRAY[false, true]) e",
    "ALTER VIEW one RENAME TO other; ALTER VIEW other RENAME TO one",
    "SELECT create_priority('first', 9, if_not_exists => true)",
    "SELECT drop_priority('first', if_exists => true)",
    """SELECT create_queue('spare'); SELECT create_service('spare', 'spare'), post('spare', 'x');
       SELECT drop_queue('spare', cascade => true)""",
    """DO $$ DECLARE storage regclass; BEGIN
           FOR storage IN SELECT oid FROM pg_class WHERE reloftype <> 0 ORDER BY oid LOOP
               EXECUTE format('REINDEX TABLE %s', storage);
           END LOOP;
       END $$""",
]


@dataclass(eq=False)
class Dialog:
    handle: str
    stream: str


@dataclass(eq=False)
class Message:
    stream: str
    body: bytes | None  # None for EndDialog
    follows: list["Message"]
    id: str = ""  # known once it has been taken


@dataclass(frozen=True)
class Lease:
    id: str
    attempts: int


# A dialog is "open" or "gone". A message is "ready", "delayed", "held", "gone" or has a Lease.
States = dict[Message | Dialog, str | Lease]


@dataclass
class Level:
    changes: States = field(default_factory=dict)
    groups: set[str] = field(default_factory=set)


@dataclass(eq=False)
class Transaction:
    levels: list[Level] = field(default_factory=lambda: [Level()])
    touched: set[str] = field(default_factory=set)  # streams, even if since rolled back
    has_ddl: bool = False


class Model:
    def __init__(self, sessions: list[Connection], onlooker: Connection, seed: int) -> None:
        self.rng = random.Random(seed)
        self.sessions = sessions
        self.onlooker = onlooker
        self.committed: States = {}
        self.open: dict[Connection, Transaction] = {}
        self.prepared: dict[str, Transaction] = {}
        self.by_body: dict[bytes, Message] = {}
        self.log: deque[str] = deque(maxlen=60)
        self.delivered = 0
        self.may_lease = False
        self.session = sessions[0]

    @property
    def mine(self) -> Transaction:
        return self.open[self.session]

    @property
    def others(self) -> list[Transaction]:
        everyone = [*self.open.values(), *self.prepared.values()]
        return [each for each in everyone if each is not self.open.get(self.session)]

    @property
    def contested(self) -> set[str]:
        return {stream for other in self.others for stream in other.touched}

    @property
    def states(self) -> ChainMap[Message | Dialog, str | Lease]:
        """As this transaction sees them. A write goes to its innermost savepoint."""
        return ChainMap(*(level.changes for level in reversed(self.mine.levels)), self.committed)

    def messages(self) -> dict[Message, str | Lease]:
        return {m: s for m, s in self.states.items() if isinstance(m, Message) and s != "gone"}

    def sql(self, query: str, *arguments: object) -> list[tuple[Any, ...]]:
        self.log.append(f"{self.sessions.index(self.session)}: {query} {arguments!s:.100}")
        cursor = self.session.execute(query, arguments or None)
        return cursor.fetchall() if cursor.description else []

    def enqueue(self, stream: str, bodies: list[bytes | None], state: str = "ready") -> None:
        follows = [m for m, s in self.messages().items() if m.stream == stream and s != "delayed"]
        for body in bodies:
            message = Message(stream, body, [] if stream == UNKEYED else follows)
            follows = [*follows, message]
            self.states[message] = state
            if body is not None:
                self.by_body[body] = message
        self.mine.touched.add(stream)

    def bodies(self, most: int) -> list[bytes | None]:
        sizes = self.rng.choices([0, 30, 300, 9000], [20, 20, 5, 1], k=self.rng.randint(1, most))
        first = len(self.by_body)
        return [b"%d " % n + self.rng.randbytes(size) for n, size in enumerate(sizes, first)]

    def post(self) -> None:
        key = self.rng.choice([None, None, "a", "b", "c", "d"])
        arguments = "'server', %s, key => %s, priority => %s"
        priority = self.rng.randrange(4, 7)
        if self.rng.random() < 0.6:
            bodies = self.bodies(self.rng.choice([4, 60]))
            self.sql(f"SELECT post_batch({arguments})", bodies, key, priority)
            self.enqueue(key or UNKEYED, bodies)
        else:
            bodies = self.bodies(1)
            state = self.rng.choices(["ready", "delayed"], [8, 1])[0]
            delay = ", deliver_at => now() + '1 day'" if state == "delayed" else ""
            self.sql(f"SELECT post({arguments}{delay})", bodies[0], key, priority)
            self.enqueue(key or UNKEYED, bodies, state)

    def conversation_id(self, handle: str) -> str:
        query = "SELECT conversation_id FROM conversation_endpoints WHERE conversation_handle = %s"
        return str(self.sql(query, handle)[0][0])

    def send(self) -> None:
        dialogs = [d for d, s in self.states.items() if isinstance(d, Dialog) and s == "open"]
        dialogs = [dialog for dialog in dialogs if f"from {dialog.stream}" not in self.contested]
        if len(dialogs) < 2:
            handle = self.sql("SELECT begin_dialog('client', 'server')")[0][0]
            dialogs = [Dialog(handle, self.conversation_id(handle))]
            self.states[dialogs[0]] = "open"
        dialog = self.rng.choice(dialogs)
        self.mine.touched.add(f"from {dialog.stream}")
        bodies = self.bodies(self.rng.choice([1, 4, 60]))
        self.sql("SELECT send_batch(%s, %s)", dialog.handle, bodies)
        self.enqueue(dialog.stream, bodies)
        if self.rng.random() < 0.15:
            self.sql("SELECT end_conversation(%s)", dialog.handle)
            self.enqueue(dialog.stream, [None])
            self.states[dialog] = "gone"

    def identify(self, body: bytes | None, handle: str) -> Message:
        if body:
            assert body in self.by_body, f"damaged: {body!r:.50}"
            return self.by_body[body]
        stream = self.conversation_id(handle)
        ends = [m for m in self.messages() if m.stream == stream and m.body is None]
        assert ends, "an EndDialog that is not due"
        return ends[0]

    def blocked_groups(self) -> set[str]:
        """A leased or held message blocks its group, wherever in it the message stands."""
        states = self.messages().items()
        return {m.stream for m, s in states if isinstance(s, Lease) or s == "held"} - {UNKEYED}

    def take(self, top: int, timeout: str, as_lease: bool) -> int:
        call = f"lease({HOME}, '1 day'," if as_lease else f"receive({HOME},"
        rows = self.sql(
            f"SELECT message_body, conversation_handle, message_id, attempts"
            f" FROM {call} %s, %s, max_groups => NULL)",
            top,
            timeout,
        )
        assert len(rows) <= top, "too many"
        states = self.states
        blocked = self.blocked_groups()
        locked = {g for other in self.others for level in other.levels for g in level.groups}
        taken = {m for other in self.others for level in other.levels for m in level.changes}

        # A group may stay locked though it gave nothing.
        self.mine.touched |= blocked | {s for s in self.contested if not s.startswith("from ")}
        for body, handle, message_id, attempts in rows:
            message = self.identify(body, handle)
            name = f"{message.body!r:.12} of {message.stream}"
            assert states.get(message) == "ready", f"{name} is {states.get(message, 'not sent')}"
            assert message not in taken, f"{name} is with another transaction"
            assert message.stream not in locked, f"{name} has a second reader"
            assert message.stream not in blocked, f"{name} has passed a lease or a hold"
            assert all(states.get(m) != "ready" for m in message.follows), f"{name} is too early"
            message.id = message_id
            states[message] = Lease(message_id, attempts) if as_lease else "gone"
            self.mine.touched.add(message.stream)
            self.mine.levels[-1].groups |= {message.stream} - {UNKEYED}
        self.delivered += len(rows)
        return len(rows)

    def receive(self, top: int | None = None, as_lease: bool = False) -> None:
        top = top or self.rng.choice([1, 3, 20, 200, 200])
        timeout = "0"

        # One call is enough, unless a worker holds a group to write a failure down.
        while top > 0:
            count = self.take(top, timeout, as_lease)
            closed = self.contested | self.blocked_groups()
            due = [m for m, s in self.messages().items() if s == "ready" and m.stream not in closed]
            if not due:
                return
            assert count or timeout == "0", f"{due[0].body!r:.12} of {due[0].stream} never came"
            top, timeout = top - count, "30 s"

    def lease(self) -> None:
        self.receive(self.rng.choice([1, 3, 20]), as_lease=True)

    def settle(self, most: int = 20) -> None:
        contested = self.contested
        leases = [
            (message, state)
            for message, state in self.messages().items()
            if isinstance(state, Lease) and message.stream not in contested
        ]
        for message, lease in self.rng.sample(leases, min(most, len(leases))):
            outcomes: dict[str, str | Lease] = {
                "ack({})": "gone",
                "nack({}, '0')": "ready",
                "nack({}, '1 day')": "held",
                "extend_lease({}, '1 day')": lease,
            }
            call = self.rng.choices(list(outcomes), [12, 3, 1, 3])[0]
            query = "SELECT " + call.format(f"{HOME}, %s, %s")
            if self.rng.random() < 0.1:
                assert self.sql(query, lease.id, lease.attempts + 1) == [(False,)], "not fenced"
            assert self.sql(query, lease.id, lease.attempts) == [(True,)], "the lease is lost"
            self.states[message] = outcomes[call]
            self.mine.touched.add(message.stream)

    def look(self) -> dict[Message, str]:
        """Compares the whole queue with the model, and returns the messages' ids."""
        rows = self.sql(
            f"SELECT message_body, state, message_id FROM find_messages({HOME})"
            " WHERE message_type_name = 'DEFAULT'"
        )
        found = sorted((body, state) for body, state, _ in rows)
        expected = sorted(
            (message.body, "leased" if isinstance(state, Lease) else state)
            for message, state in self.messages().items()
            if message.body is not None
        )
        assert found == expected, f"differences: {[(b[:8], s) for b, s in {*found} ^ {*expected}]}"
        return {self.by_body[body]: message_id for body, _, message_id in rows}

    def cancel(self) -> None:
        ids = self.look()
        contested = self.contested
        candidates = [m for m in self.messages() if m in ids and m.stream not in contested]
        for message in self.rng.sample(candidates, min(3, len(candidates))):
            is_post = message.stream in (UNKEYED, "a", "b", "c", "d")
            expected = is_post and not isinstance(self.states[message], Lease)
            outcome = self.sql(f"SELECT cancel({HOME}, %s)", ids[message])
            assert outcome == [(expected,)], f"cancel of {message.body!r:.12} gave {outcome}"
            self.mine.touched.add(message.stream)
            if expected:
                self.states[message] = "gone"

    def redrive(self) -> None:
        contested = self.contested
        for message, state in self.messages().items():
            if state == "held" and message.stream not in contested:
                self.release(message)

    def release(self, message: Message) -> None:
        # It passes over a group that a worker has locked to write a failure down.
        query = f"SELECT redrive({HOME}, %s)"
        wait_until(lambda: self.sql(query, message.id) == [(1,)], f"{message.body!r:.12} is free")
        self.states[message] = "ready"
        self.mine.touched.add(message.stream)

    def alter(self) -> None:
        if not self.others:
            self.sql(self.rng.choice(DDL))
            self.mine.has_ddl = True

    def savepoint(self) -> None:
        self.sql("SAVEPOINT s")
        self.mine.levels.append(Level())

    def end_savepoint(self) -> None:
        if len(self.mine.levels) == 1:
            return
        level = self.mine.levels.pop()
        if self.rng.random() < 0.5:
            self.sql("ROLLBACK TO s; RELEASE s")
        else:
            self.sql("RELEASE s")
            self.mine.levels[-1].changes |= level.changes
            self.mine.levels[-1].groups |= level.groups

    def finish(self, transaction: Transaction, suffix: str = "") -> None:
        if self.rng.random() < 0.25:
            self.sql("ROLLBACK" + suffix)
            return
        self.sql("COMMIT" + suffix)
        for level in transaction.levels:
            self.committed |= level.changes
        self.committed = {each: state for each, state in self.committed.items() if state != "gone"}

    def end(self) -> None:
        transaction = self.open.pop(self.session)
        if self.rng.random() < 0.25:
            name = f"'{self.rng.getrandbits(64)}'"
            self.sql(f"PREPARE TRANSACTION {name}")
            self.prepared[name] = transaction
        else:
            self.finish(transaction)

    def end_prepared(self) -> None:
        name = self.rng.choice(list(self.prepared))
        self.finish(self.prepared.pop(name), f" PREPARED {name}")

    def begin(self) -> None:
        self.sql("BEGIN")
        self.open[self.session] = Transaction()

    def step(self) -> None:
        if self.rng.random() < 0.2:
            self.session = self.rng.choice(self.sessions)
        if self.session in self.open:
            weights: dict[Callable[[], object], int] = {
                self.post: 16,
                self.send: 10,
                self.receive: 16,
                self.lease: 5 * self.may_lease,
                self.settle: 10,
                self.redrive: 4,
                self.cancel: 5,
                self.alter: 8,
                self.savepoint: 9,
                self.end_savepoint: 12,
                self.end: 18,
            }
            self.rng.choices(list(weights), list(weights.values()))[0]()
        elif self.prepared and self.rng.random() < 0.5:
            self.end_prepared()
        elif not any(other.has_ddl for other in self.others):
            self.begin()
        self.check()

    def check(self) -> None:
        """A third session asks, so that no transaction's send buffer is flushed early."""
        if any(transaction.has_ddl for transaction in self.prepared.values()):
            return  # its locks would keep everyone waiting
        altering = (session for session, transaction in self.open.items() if transaction.has_ddl)
        session = next(altering, self.onlooker)
        problems = session.execute(CHECK).fetchall()
        assert not problems, f"check_queue says {problems}"

        # Only a tally that has been read can be checked, and DDL and eviction forget that.
        if self.rng.random() < 0.1:
            session.execute("SELECT depth FROM queue_stats")

    def drain(self) -> None:
        for session in list(self.open):
            self.session = session
            self.end()
        while self.prepared:
            self.end_prepared()
        self.begin()
        while any(s != "delayed" for s in self.messages().values()):
            self.settle()
            self.redrive()
            self.receive()
            self.check()
        self.look()
        self.sql("COMMIT")
        del self.open[self.session]
        self.check()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address", help="a database with the extension and nothing else")
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--steps", type=int, required=True)
    options = parser.parse_args()

    settings = "-c search_path=public,broker -c statement_timeout=60s -c jit=off"
    onlooker, *sessions = (
        psycopg.connect(options.address, autocommit=True, options=settings) for _ in range(3)
    )
    sessions[0].execute(SETUP)
    model = Model(sessions, onlooker, options.seed)
    try:
        for step in range(options.steps):
            # A queue that has had no lease is read by a shorter way.
            model.may_lease = step > options.steps / 3
            model.step()
        model.drain()
    except (AssertionError, psycopg.Error):
        print("The last statements, by session:", *model.log, sep="\n")
        raise
    print(f"{len(model.by_body)} messages sent, {model.delivered} deliveries checked")


if __name__ == "__main__":
    main()
