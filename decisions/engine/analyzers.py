"""Plug-in analyzers, named in ATLAS_DECISION_ANALYZERS, and the vote that joins all verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol

from django.conf import settings
from django.core import checks
from django.utils.module_loading import import_string

from atlas.text import clean_text
from decisions.conversation.turn import Turn
from decisions.engine.judge import Verdict
from decisions.engine.observation import ContextSignals

LOCAL_WEIGHT = 1.0
# The LLM and a plug-in each know something that the local stages do not.
ADVISER_WEIGHT = 2.0


class Analyzer(Protocol):
    def analyze(
        self, prompt: str, history: list[dict[str, str]], context: ContextSignals
    ) -> Mapping[str, Any] | None: ...


@dataclass(frozen=True, slots=True)
class Vote:
    verdict: Verdict
    weight: float


def combine(votes: Sequence[Vote]) -> Verdict:
    """The weighted mean of the confidences, those against a search counting as negative. A tie searches."""
    signed = [
        vote.weight * vote.verdict.confidence * (1 if vote.verdict.should_search else -1) for vote in votes
    ]
    balance = sum(signed) / sum(vote.weight for vote in votes)
    should_search = balance > 0 or (balance == 0 and any(vote.verdict.should_search for vote in votes))
    winners = (vote for vote in votes if vote.verdict.should_search == should_search)
    strongest = max(winners, key=lambda vote: vote.weight * vote.verdict.confidence)
    return Verdict(should_search, abs(balance), strongest.verdict.reason)


def consult(path: str, turn: Turn, context: ContextSignals) -> Vote | None:
    """Run one analyzer. None means that it abstained; an answer of the wrong shape raises."""
    analyzer = _load(path)
    history = [{"user": exchange.user, "assistant": exchange.assistant} for exchange in turn.exchanges]
    answer = analyzer.analyze(turn.prompt, history, context.copy())
    if answer is None:
        return None
    confidence, weight = float(answer["confidence"]), float(getattr(analyzer, "weight", ADVISER_WEIGHT))
    if answer["should_search"] not in (True, False) or not 0 <= confidence <= 1 or not 0 < weight < 1e6:
        raise ValueError("Expected a boolean should_search, a confidence from 0 to 1 and a positive weight.")
    reason = clean_text(str(answer.get("reason") or f"Decided by {type(analyzer).__name__}."))
    return Vote(Verdict(bool(answer["should_search"]), confidence, reason), weight)


@cache
def _load(path: str) -> Analyzer:
    analyzer: Analyzer = import_string(path)()
    return analyzer


def check_analyzers(**_: Any) -> list[checks.CheckMessage]:
    problems: list[checks.CheckMessage] = []
    for path in settings.ATLAS_DECISION_ANALYZERS:
        try:
            cause = "" if hasattr(import_string(path), "analyze") else "it has no analyze method"
        except ImportError as error:
            cause = str(error)
        if cause:
            message = f"ATLAS_DECISION_ANALYZERS names {path}, which cannot be used: {cause}."
            problems.append(checks.Error(message, id="decisions.E001"))
    return problems
