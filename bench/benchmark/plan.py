"""How much to measure, and how: in alternating rounds, by medians."""

import statistics
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from .contenders import Contender
from .database import BATCH_SIZE

Subject = TypeVar("Subject")
Sample = TypeVar("Sample")


@dataclass(frozen=True)
class Plan:
    rounds: int
    scale: float
    extensions: frozenset[str]

    def size(self, messages: int) -> int:
        """Scale a number of messages, keeping it a whole number of batches."""
        return max(1, round(messages * self.scale / BATCH_SIZE)) * BATCH_SIZE

    def available(self, *contenders: Contender) -> list[Contender]:
        return [c for c in contenders if c.extension is None or c.extension in self.extensions]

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
            print(".", end="", file=sys.stderr, flush=True)
        print(file=sys.stderr)
        return taken

    def medians(
        self, subjects: Iterable[Subject], measure: Callable[[Subject], float]
    ) -> dict[Subject, float]:
        return medians_of(self.samples(subjects, measure), float)


def medians_of(
    samples: Mapping[Subject, list[Sample]], figure: Callable[[Sample], float]
) -> dict[Subject, float]:
    return {subject: statistics.median(map(figure, taken)) for subject, taken in samples.items()}
