"""The ways to queue that are compared. Their SQL is in bench/contenders."""

from dataclasses import dataclass
from pathlib import Path

from . import fragments

SQL_DIRECTORY = Path(__file__).parent.parent / "contenders"


@dataclass(frozen=True)
class Contender:
    name: str
    label: str
    extension: str | None = None
    based_on: str | None = None

    @property
    def is_ours(self) -> bool:
        return self.extension == "broker"

    def sql(self) -> fragments.Fragments:
        merged = {"name": self.name}
        base = "broker" if self.is_ours else self.based_on
        for file in filter(None, ["defaults", base, self.name]):
            merged |= fragments.load(SQL_DIRECTORY / f"{file}.sql")
        return merged


TABLE = Contender("table", "table")
NOTIFY = Contender("notify", "LISTEN/NOTIFY")
PGQ = Contender("pgq", "PgQ", "pgq")
PGMQ = Contender("pgmq", "pgmq", "pgmq")
UNKEYED = Contender("unkeyed", "broker, no key", "broker")
KEYED = Contender("keyed", "broker, one key", "broker")
ROW_KEYED = Contender("row_keyed", "broker, a key a row", "broker")
DIALOG = Contender("dialog", "broker, one dialog", "broker")
WHOLE_DIALOG = Contender("whole_dialog", "broker, a dialog a message", "broker")
LEASE_TABLE = Contender("lease_table", "table")
KEYED_TABLE = Contender("keyed_table", "table, by oldest rows")
INDEXED_TABLE = Contender("indexed_table", "table, by whole keys", based_on="keyed_table")
MANY_KEYS = Contender("many_keys", "broker, many keys", "broker")
TEN_TABLES = Contender("ten_tables", "tables")
TOPIC = Contender("topic", "broker, a topic", "broker")
TAGGED = Contender("tagged", "broker, a tag", "broker")
REPLICATED = Contender("replicated", "logical replication")
ROUTED = Contender("routed", "broker, a route", "broker")

OURS = (UNKEYED, KEYED, DIALOG)
EVERYONE = (TABLE, PGQ, PGMQ, *OURS)
