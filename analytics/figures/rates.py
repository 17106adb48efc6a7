"""Shares with their counts and intervals, and the two error rates of a decision."""

import math
from dataclasses import dataclass, field
from typing import TypedDict

Z_95 = 1.959964


class RateReply(TypedDict):
    count: int
    of: int
    rate: float | None
    interval: list[float] | None


@dataclass(slots=True)
class Rate:
    count: int = 0
    of: int = 0

    def add(self, happened: bool, times: int = 1) -> None:
        self.count += happened * times
        self.of += times

    @property
    def value(self) -> float | None:
        return self.count / self.of if self.of else None

    @property
    def interval(self) -> list[float] | None:
        """Wilson's 95% interval, which stays truthful for small counts and for rates of 0 or 1."""
        if not self.of:
            return None
        square = Z_95**2
        centre = (self.count + square / 2) / (self.of + square)
        spread = Z_95 * math.sqrt(self.count * (self.of - self.count) / self.of + square / 4)
        half = spread / (self.of + square)
        return [max(0.0, centre - half), min(1.0, centre + half)]

    def describe(self) -> RateReply:
        return {"count": self.count, "of": self.of, "rate": self.value, "interval": self.interval}


@dataclass(slots=True)
class Errors:
    # Searched, of the turns that needed none.
    false_positives: Rate = field(default_factory=Rate)
    # Skipped, of the turns that needed a search.
    false_negatives: Rate = field(default_factory=Rate)

    def add(self, *, needed: bool, searched: bool, times: int = 1) -> None:
        (self.false_negatives if needed else self.false_positives).add(searched != needed, times)

    @property
    def labelled(self) -> int:
        return self.false_positives.of + self.false_negatives.of

    @property
    def wrong(self) -> int:
        return self.false_positives.count + self.false_negatives.count
