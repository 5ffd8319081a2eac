"""How much to measure, and how: in alternating rounds, by medians."""

import statistics
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

from .contenders import Contender
from .database import BATCH_SIZE, Queue, another_queue
from .session import Session

Subject = TypeVar("Subject")
Sample = TypeVar("Sample")

DEFAULT_ROUNDS = 3


@dataclass(frozen=True)
class Plan:
    rounds: int
    scale: float
    software: frozenset[str]
    columns: frozenset[str]

    def size(self, messages: int) -> int:
        """Scale a number of messages, keeping it a whole number of batches."""
        return max(1, round(messages * self.scale / BATCH_SIZE)) * BATCH_SIZE

    def with_fewer_rounds(self) -> "Plan":
        """For slow measurements: one round, unless more than usual were asked for."""
        return replace(self, rounds=max(1, self.rounds // DEFAULT_ROUNDS))

    def with_more_rounds(self) -> "Plan":
        """For quick measurements whose targets are close."""
        return replace(self, rounds=self.rounds + 2)

    def available(self, *contenders: Contender) -> list[Contender]:
        return [
            c
            for c in contenders
            if c.column in self.columns and (c.software is None or c.software in self.software)
        ]

    def samples(
        self, subjects: Iterable[Subject], measure: Callable[[Subject], Sample]
    ) -> dict[Subject, list[Sample]]:
        """Take turns, in reverse every other round, so that drift favours nobody."""
        taken: dict[Subject, list[Sample]] = {subject: [] for subject in subjects}
        order = list(taken)
        for _ in range(self.rounds):
            for subject in order:
                taken[subject].append(measure(subject))
            order.reverse()
            show_progress()
        return taken

    def medians(
        self, subjects: Iterable[Subject], measure: Callable[[Subject], float]
    ) -> dict[Subject, float]:
        return medians_of(self.samples(subjects, measure), float)

    def race(
        self,
        database: Session,
        contenders: Iterable[Contender],
        measure: Callable[[Queue], Sample],
        **values: object,
    ) -> dict[Contender, list[Sample]]:
        """Sample those contenders that are available, each time on a new queue."""

        def on_new_queue(contender: Contender) -> Sample:
            with another_queue(database, contender, **values) as queue:
                return measure(queue)

        return self.samples(self.available(*contenders), on_new_queue)


def medians_of(
    samples: Mapping[Subject, list[Sample]], figure: Callable[[Sample], float]
) -> dict[Subject, float]:
    return {subject: statistics.median(map(figure, taken)) for subject, taken in samples.items()}


def show_progress() -> None:
    print(".", end="", file=sys.stderr, flush=True)
