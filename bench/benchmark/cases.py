"""A case is one line of the results: its figures, and the targets that they are held to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from .contenders import OUR_COLUMNS, Contender

BEST = "the best"

# From good to bad.
VERDICTS = ("met", "at the limit", "out of reach", "missed", "slower")
MET, AT_LIMIT, OUT_OF_REACH, MISSED, SLOWER = VERDICTS


class Target(NamedTuple):
    """A bound on a figure, or on its ratio to a basis: BEST, a column, or a baseline's label."""

    sign: str
    bound: float
    basis: str


def at_least(bound: float, basis: str = "") -> Target:
    return Target("≥", bound, basis)


def at_most(bound: float, basis: str = "") -> Target:
    return Target("≤", bound, basis)


TWICE_THE_BEST = at_least(2, BEST)
HALF_THE_BEST = at_most(0.5, BEST)
NEAR_THE_LIMIT = at_least(0.9, "limit")
RATE_FLOORS = (at_least(0.9, "table"), at_least(1, "pgmq"))
COST_FLOORS = (at_most(1.1, "table"), at_most(1, "pgmq"))


@dataclass
class Case:
    """The mappings are by column."""

    work: str
    unit: str
    figures: dict[str, float]
    targets: list[Target]
    baselines: dict[str, float] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    chart: str = ""
    caption: str = ""
    series: dict[str, list[list[float]]] = field(default_factory=dict)
    marks: list[float] = field(default_factory=list)

    @property
    def is_rate(self) -> bool:
        return self.unit.endswith("/s")

    @property
    def ours(self) -> list[str]:
        return [column for column in OUR_COLUMNS if column in self.figures]

    @property
    def peers(self) -> list[str]:
        return [c for c in self.figures if c not in OUR_COLUMNS and c != "limit"]

    def ratio(self, column: str, basis: str) -> float | None:
        """None if there is nothing to compare with."""
        if self.baselines:
            base = self.baselines.get(column)
        elif basis == BEST:
            peers = [self.figures[peer] for peer in self.peers]
            base = (max if self.is_rate else min)(peers, default=0.0)
        else:
            base = self.figures.get(basis)
        return self.figures[column] / base if base else None

    def _holds(self, column: str, target: Target) -> bool | None:
        value = self.ratio(column, target.basis) if target.basis else self.figures[column]
        if value is None:
            return None
        return value >= target.bound if target.sign == "≥" else value <= target.bound

    def verdict(self, column: str) -> str:
        """Empty if no target could be checked."""
        outcomes = {target: self._holds(column, target) for target in self.targets}
        missed = [target for target, holds in outcomes.items() if holds is False]
        if not missed:
            return MET if any(outcomes.values()) else ""
        if any(target.basis == BEST for target in missed):
            floors = RATE_FLOORS if self.is_rate else COST_FLOORS
            if any(self._holds(column, floor) is False for floor in floors):
                return SLOWER
        if "limit" not in self.figures:
            return MISSED
        if self._holds(column, NEAR_THE_LIMIT):
            return AT_LIMIT
        limit_misses_too = all(self._holds("limit", target) is False for target in missed)
        return OUT_OF_REACH if limit_misses_too else MISSED


def compare(work: str, figures: Mapping[Contender, float], unit: str, *targets: Target) -> Case:
    """Of contenders that share a column, the better one counts."""
    case = Case(work, unit, {}, list(targets))
    for contender in sorted(figures, key=figures.__getitem__, reverse=not case.is_rate):
        case.figures[contender.column] = figures[contender]
    return case


def against_itself(
    work: str, pairs: Mapping[Contender, tuple[float, float]], unit: str, target: Target
) -> Case:
    """Each pair is a baseline, then the figure that is held to it."""
    case = compare(work, {c: figure for c, (_, figure) in pairs.items()}, unit, target)
    case.baselines = {c.column: baseline for c, (baseline, _) in pairs.items()}
    return case


def charted(case: Case, chart: str, caption: str) -> Case:
    case.chart, case.caption = chart, caption
    return case
