"""A caller's feedback on a reply."""

from collections.abc import Iterator
from typing import Any

from analytics.events.describe import LabelReply, describe_label
from analytics.labels.saving import save_label
from analytics.models import Event, Label
from atlas.replies import Notice


class FeedbackReply(LabelReply):
    warnings: list[Notice]


def give_feedback(event: Event, author: str, verdicts: dict[str, Any]) -> FeedbackReply:
    label = save_label(event, Label.Source.FEEDBACK, author=author, **verdicts)
    return {**describe_label(label), "warnings": list(_warnings(event, label, verdicts))}


def _warnings(event: Event, label: Label, verdicts: dict[str, Any]) -> Iterator[Notice]:
    if label.search_was_needed is not None and event.decision_confidence is None:
        message = "The engine did not judge this request, so search_was_needed counts in no error rate."
        yield Notice(code="not_a_judged_turn", message=message)
    if label.cache_was_wrong and not event.detail.get("cache", {}).get("hit"):
        yield Notice(code="not_a_cache_hit", message="This reply did not come from the cache.")
    if verdicts.get("comment") and not label.comment:
        yield Notice(code="comment_not_kept", message="This server keeps users' text out of its log.")
