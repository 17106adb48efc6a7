"""Latency as counts in fixed buckets, which add up across events, hours and processes."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypedDict

_STAGES = ("total", "decision", "cache", "search", "context", "answer")
_STEPS = (1, 1.1, 1.2, 1.35, 1.5, 1.75, 2, 2.25, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 9)
# Upper bounds in milliseconds, from 0.1 ms to 15 minutes. Tallies store a bucket's place in this list.
BOUNDS_MS = tuple(round(step * 10**power, 3) for power in range(-1, 6) for step in _STEPS)


def latency_counts(timings: Mapping[str, float]) -> dict[str, int]:
    """Count each stage once under `stage|bucket`, and add its microseconds to `stage|us`."""
    counts = {}
    for stage, ms in timings.items():
        counts[f"{stage}|{min(bisect_left(BOUNDS_MS, ms), len(BOUNDS_MS) - 1)}"] = 1
        counts[f"{stage}|us"] = round(ms * 1000)
    return counts


@dataclass(slots=True)
class Histogram:
    buckets: dict[int, int] = field(default_factory=dict)
    microseconds: int = 0

    @property
    def count(self) -> int:
        return sum(self.buckets.values())

    def count_up_to(self, ms: float) -> int:
        return sum(count for bucket, count in self.buckets.items() if BOUNDS_MS[bucket] <= ms)

    def percentile(self, share: float) -> float:
        """Interpolate inside the bucket that holds the true value, which is at most 20% wide."""
        rank = share * self.count
        for bucket, count in sorted(self.buckets.items()):
            if rank <= count:
                lower = BOUNDS_MS[bucket - 1] if bucket else 0
                return round(lower + (BOUNDS_MS[bucket] - lower) * rank / count, 2)
            rank -= count
        raise ValueError("The histogram is empty.")


def histograms(counts: Mapping[str, int]) -> dict[str, Histogram]:
    """Read summed `latency_counts` back."""
    stages: defaultdict[str, Histogram] = defaultdict(Histogram)
    for name, count in counts.items():
        stage, _, bucket = name.rpartition("|")
        if bucket == "us":
            stages[stage].microseconds = count
        else:
            stages[stage].buckets[int(bucket)] = count
    return {stage: stages[stage] for stage in in_reading_order(stages)}


class Latency(TypedDict):
    count: int
    p50: float
    p95: float


def describe_latency(stages: Mapping[str, Histogram]) -> dict[str, Latency]:
    return {
        stage: {"count": times.count, "p50": times.percentile(0.5), "p95": times.percentile(0.95)}
        for stage, times in stages.items()
    }


def in_reading_order(stages: Iterable[str]) -> list[str]:
    """The whole request first, then its stages in the order that they run, each ahead of its parts."""

    def place(stage: str) -> tuple[int, str]:
        top = stage.partition(".")[0]
        return _STAGES.index(top) if top in _STAGES else len(_STAGES), stage

    return sorted(stages, key=place)
