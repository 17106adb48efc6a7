"""Compromise mode: when nothing reaches the threshold, lower it step by step."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Ladder:
    reduction_step: float
    min_threshold: float
    max_results: int


def thresholds_tried(best: float | None, start: float, ladder: Ladder | None) -> list[float]:
    """Each threshold in turn, up to the first that the best similarity reaches or else to the floor.

    Lowering a threshold admits more of the same candidates, so the best of them decides where it stops.
    """
    tried = [start]
    while ladder and tried[-1] > ladder.min_threshold and (best is None or best < tried[-1]):
        tried.append(max(ladder.min_threshold, round(start - len(tried) * ladder.reduction_step, 6)))
    return tried
