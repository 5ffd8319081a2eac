"""Run the chosen workloads and write their table."""

import argparse
import os
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import psycopg

from .database import Session
from .plan import Plan
from .report import Row, markdown_table, print_rows
from .workloads import WORKLOADS

RESULTS = Path("build/bench/results.md")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", add_help=False)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--check-arguments", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not set(arguments.workloads) <= WORKLOADS.keys():
        parser.error(f"the workloads are: {' '.join(WORKLOADS)}")
    if arguments.rounds < 1 or arguments.scale <= 0:
        parser.error("--rounds and --scale must be positive")
    return arguments


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    return f"{len(os.sched_getaffinity(0))} cores of {next(models, os.uname().machine)}"


def run_workload(name: str, plan: Plan) -> list[Row]:
    """A failure becomes a row, so that it does not cost the other workloads' figures."""
    print(f"== {name}", file=sys.stderr)
    start = time.monotonic()
    rows = []
    try:
        for row in print_rows(WORKLOADS[name](plan)):
            rows.append(row)
    except (psycopg.Error, subprocess.SubprocessError, TimeoutError) as error:
        print(f"\n  failed: {error}", file=sys.stderr)
        rows.append(Row(name, "", str(error).splitlines()[0], verdict="**failed**"))
    print(f"  ({time.monotonic() - start:.0f} s)", file=sys.stderr)
    return rows


def main() -> int:
    arguments = parse_arguments()
    if arguments.check_arguments:
        return 0

    with closing(Session("postgres")) as session:
        version = session.value("SHOW server_version")
        extensions = frozenset(session.column("SELECT name::text FROM pg_available_extensions"))
    plan = Plan(arguments.rounds, arguments.scale, extensions)
    rows = [row for name in arguments.workloads or WORKLOADS for row in run_workload(name, plan)]

    RESULTS.write_text(
        f"PostgreSQL {version}, {describe_machine()}. "
        f"Rounds: {plan.rounds}. Scale: {plan.scale:g}.\n\n{markdown_table(rows)}"
    )
    verdicts = [row.verdict.strip("*") for row in rows]
    counts = ", ".join(f"{verdicts.count(word)} {word}" for word in ("met", "missed", "failed"))
    print(f"Targets: {counts}. The table is in {RESULTS}.")
    return 1 if "failed" in verdicts else 0


if __name__ == "__main__":
    sys.exit(main())
