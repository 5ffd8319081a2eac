"""Connections to the server that libpq's environment variables name."""

import time
from typing import Any

import psycopg

PATIENCE_SECONDS = 300


class Session:
    """A connection on which each statement commits."""

    def __init__(self, database: str, port: str | None = None) -> None:
        self.database = database
        self.port = port
        self._connection = psycopg.connect(
            dbname=database, port=port, autocommit=True, prepare_threshold=None
        )
        self._connection.execute(f"SET statement_timeout = '{PATIENCE_SECONDS} s'")
        self.pid = self._connection.info.backend_pid

    def close(self) -> None:
        self._connection.close()

    def another(self) -> "Session":
        return Session(self.database, self.port)

    def cancel(self) -> None:
        self._connection.cancel()

    def run(self, sql: str) -> None:
        self._connection.execute(sql)

    def value(self, sql: str) -> Any:
        return self.row(sql)[0]

    def row(self, sql: str) -> tuple[Any, ...]:
        return self._connection.execute(sql).fetchall()[0]

    def column(self, sql: str) -> list[Any]:
        return [row[0] for row in self._connection.execute(sql)]

    def record(self, sql: str) -> dict[str, object]:
        return dict(self.value(f"SELECT to_jsonb(result) FROM ({sql}) AS result"))

    def seconds(self, sql: str) -> float:
        start = time.perf_counter()
        self.run(sql)
        return time.perf_counter() - start

    def wait_until(self, condition: str) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self.value(f"SELECT {condition}"):
            if time.monotonic() > deadline:
                raise TimeoutError(f"gave up waiting until {condition}")
            time.sleep(0.02)

    def wait_until_no_worker(self) -> None:
        self.wait_until(
            "count(*) = 0 FROM pg_stat_activity"
            " WHERE datname = current_database() AND backend_type LIKE 'broker%'"
        )
