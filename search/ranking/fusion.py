"""Merges the retrievers' scores over one set of candidates."""

from collections.abc import Mapping

import numpy as np

from search.keyword.bm25 import Scores

RRF_K = 60
# Scores are measured from the one at this rank, so that a deeper search does not rescale them.
REFERENCE_RANK = 100


def best_first(scores: Scores) -> np.ndarray:
    """Indexes by falling score. Candidates are held in ordinal order, so the lower ordinal wins a tie."""
    return np.argsort(-np.nan_to_num(scores, nan=-np.inf), kind="stable")


def reciprocal_ranks(scores: Scores) -> Scores:
    """1 for the first rank. NaN marks a candidate that the retriever did not find, which gets 0."""
    found = np.sort(scores[~np.isnan(scores)])
    ranks = 1 + len(found) - np.searchsorted(found, scores, side="right")
    return np.where(np.isnan(scores), 0.0, (RRF_K + 1) / (RRF_K + ranks))


def rescaled(scores: Scores) -> Scores:
    """1 for the best score, and 0 at the reference rank or, with fewer candidates, for a score of 0."""
    found = np.sort(scores[~np.isnan(scores)])[::-1]
    if not len(found):
        return np.zeros(len(scores))
    floor = found[REFERENCE_RANK - 1] if len(found) >= REFERENCE_RANK else min(found[-1], 0.0)
    floor = floor if floor < found[0] else found[0] - 1
    return np.nan_to_num(np.clip((scores - floor) / (found[0] - floor), 0, 1))


def fuse(scores: Mapping[str, Scores], weights: Mapping[str, float], *, fusion: str) -> Scores:
    """The weighted mean of the retrievers' rescaled scores (`score`) or reciprocal ranks (`rrf`)."""
    normalise = reciprocal_ranks if fusion == "rrf" else rescaled
    total = sum(weights[name] for name in scores) or 1.0
    return np.sum([weights[name] / total * normalise(found) for name, found in scores.items()], axis=0)
