"""What the preloaded library costs queries that never use it.

Timing cannot show one percent, so Valgrind counts a lone backend's instructions.
"""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .. import fragments
from ..cases import Case, against_itself, at_most
from ..contenders import UNKEYED
from ..plan import Plan, show_progress
from ..sandbox import workplace

SQL = fragments.beside(__file__)
QUERIES = {"empty": "`SELECT 1`", "read": "a SELECT by key", "write": "an UPDATE by key"}
REPEATS = 1000
COUNTER = ("valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=counts")


def backend(libraries: str) -> list[str]:
    settings = (f"shared_preload_libraries={libraries}", "exit_on_error=on", "fsync=off")
    return ["postgres", "--single", "-Ddata", *(f"--{setting}" for setting in settings), "postgres"]


def execute(command: list[str], script: str, arguments: dict[str, Any]) -> None:
    subprocess.run(command, input=script, text=True, capture_output=True, check=True, **arguments)


def costs(libraries: str, directory: Path, arguments: dict[str, Any]) -> dict[str, float]:
    def instructions(query: str, repeats: int) -> int:
        script = "\n".join([SQL["setup"], *[query] * repeats])
        execute([*COUNTER, *backend(libraries)], script, arguments)
        show_progress()
        return int(re.findall(r"summary: (\d+)", (directory / "counts").read_text())[0])

    # The first run leaves the table and the cache files that later ones find.
    execute(backend(libraries), SQL["setup"], arguments)
    overhead = instructions("", 0)
    return {name: (instructions(SQL[name], REPEATS) - overhead) / REPEATS for name in QUERIES}


def run(_plan: Plan) -> Iterator[Case]:
    with workplace() as (directory, arguments):
        execute(["initdb", "--no-sync", "--no-locale", "--encoding=UTF8", "data"], "", arguments)
        without = costs("", directory, arguments)
        execute(backend("broker"), "CREATE EXTENSION broker", arguments)
        preloaded = costs("broker", directory, arguments)
    for name, label in QUERIES.items():
        pair = {UNKEYED: (without[name], preloaded[name])}
        work = f"{label}, with the library preloaded"
        yield against_itself(work, pair, "instructions", at_most(1.01, "without"))
