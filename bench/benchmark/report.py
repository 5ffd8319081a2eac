"""Figures, their targets, and the table that shows them."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from .contenders import Contender


@dataclass(frozen=True)
class Target:
    sign: str
    holds: Callable[[float, float], bool]
    bound: float


def at_least(bound: float) -> Target:
    return Target("≥", operator.ge, bound)


def at_most(bound: float) -> Target:
    return Target("≤", operator.le, bound)


class Row(NamedTuple):
    work: str
    contender: str
    figure: str
    ratio: str = ""
    target: str = ""
    verdict: str = ""


def quantity(value: float, unit: str) -> str:
    return f"{value:,.{0 if value >= 100 else 1}f} {unit}"


def _verdict(target: Target, value: float) -> str:
    return "met" if target.holds(value, target.bound) else "**missed**"


def absolute(work: str, contender: Contender, value: float, unit: str, target: Target) -> Row:
    goal = f"{target.sign} {target.bound:.3g} {unit}"
    return Row(work, contender.label, quantity(value, unit), "", goal, _verdict(target, value))


def relative(
    work: str,
    contender: Contender,
    value: float,
    unit: str,
    baseline: tuple[str, float],
    target: Target,
) -> Row:
    """Peers get a ratio too, but only our contenders are held to the target."""
    baseline_label, baseline_value = baseline
    ratio = value / baseline_value
    row = Row(work, contender.label, quantity(value, unit), f"{ratio:.2f}x {baseline_label}")
    if not contender.is_ours:
        return row
    return row._replace(
        target=f"{target.sign} {target.bound:.3g}x", verdict=_verdict(target, ratio)
    )


def compare(
    work: str, figures: Mapping[Contender, float], unit: str, baseline: Contender, target: Target
) -> Iterator[Row]:
    for contender, value in figures.items():
        if contender == baseline:
            yield Row(work, contender.label, quantity(value, unit))
        elif baseline not in figures:
            yield Row(work, contender.label, quantity(value, unit), f"no {baseline.label} here")
        else:
            yield relative(
                work, contender, value, unit, (baseline.label, figures[baseline]), target
            )


def markdown_table(rows: Iterable[Row]) -> str:
    lines = ["| Work | Contender | Figure | Ratio | Target | |", "|---|---|--:|---|---|---|"]
    previous_work = None
    for row in rows:
        cells = row._replace(work="") if row.work == previous_work else row
        lines.append(f"| {' | '.join(cells)} |")
        previous_work = row.work
    return "\n".join(lines) + "\n"


def print_rows(rows: Iterable[Row]) -> Iterator[Row]:
    """Show each row as it passes."""
    previous_work = None
    for row in rows:
        if row.work != previous_work:
            print(f"  {row.work}")
        line = f"    {row.contender:27}{row.figure:>18}  {row.ratio:32}{row.target:10}{row.verdict}"
        print(line.replace("*", "").rstrip(), flush=True)
        previous_work = row.work
        yield row
