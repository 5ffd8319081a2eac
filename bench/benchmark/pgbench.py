"""Running a script from pgbench."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from .contenders import TABLE
from .database import Queue
from .traffic import BODIES

# A plan that was made for an empty table would be kept as it grows.
TABLE_OPTIONS = "-c enable_seqscan=off"


def _as_pgbench_script(queue: Queue, script: str, protocol: str) -> str:
    """The contenders' statements are PL/pgSQL, and name its variables."""
    as_variable = "quote_literal" if protocol == "simple" else ""
    sql = queue.expand(script, body="CAST(:body AS text)", as_variable=as_variable)
    return re.sub(r"\bbodies\b", "CAST(:bodies AS text[])", sql).replace("PERFORM", "SELECT")


def run(queue: Queue, script: str, *options: str, protocol: str = "prepared") -> list[float]:
    """Returns the time at which each run of the script ended, in order."""
    session = queue.session
    # The simple protocol pastes variables into the statement as they are.
    body = f"'{BODIES[0]}'" if protocol == "simple" else BODIES[0]
    with tempfile.TemporaryDirectory() as directory:
        subprocess.run(
            [
                "pgbench",
                "--no-vacuum",
                f"--protocol={protocol}",
                f"--define=body={body}",
                "--log",
                f"--log-prefix={directory}/log",
                "--file=-",
                *options,
                *([f"--port={session.port}"] if session.port else []),
                session.database,
            ],
            input=_as_pgbench_script(queue, script, protocol),
            env=os.environ | ({"PGOPTIONS": TABLE_OPTIONS} if queue.contender == TABLE else {}),
            stdout=subprocess.DEVNULL,
            text=True,
            check=True,
        )
        lines = [line for log in Path(directory).iterdir() for line in log.read_text().splitlines()]
    return sorted(int(fields[4]) + int(fields[5]) / 1e6 for fields in map(str.split, lines))


def warm_rate(end_times: list[float]) -> float:
    """Leaves out the first quarter, in which new sessions fill their caches."""
    warm = end_times[len(end_times) // 4 :]
    return (len(warm) - 1) / (warm[-1] - warm[0])
