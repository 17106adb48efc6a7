"""Shifts one end user's decision threshold by their own feedback, where the operator has opted in."""

from analytics.events.access import visible_events
from analytics.events.recording import limits_digest
from analytics.models import Label, TuningSettings
from atlas.callers import Caller
from atlas.refreshing import Refreshed

STEP = 0.02
RECENT_FEEDBACK = 20

current_settings = Refreshed(TuningSettings, TuningSettings.load)


def threshold_shift(caller: Caller) -> float:
    """Positive skips more. It is worked out from the labels each time, so erasing them resets it."""
    settings = current_settings()
    if not settings.adapt_to_users or not caller.user:
        return 0.0
    theirs = visible_events(caller.key).filter(
        user=caller.user,
        key_limits=limits_digest(caller.key),
        is_labelled=True,
        decision_confidence__isnull=False,
        labels__source=Label.Source.FEEDBACK,
        labels__search_was_needed__isnull=False,
    )
    verdicts = theirs.order_by("-at").values_list("should_search", "labels__search_was_needed")[
        :RECENT_FEEDBACK
    ]
    steps = sum(
        -settings.missed_search_cost if needed else 1 for searched, needed in verdicts if searched != needed
    )
    return max(-settings.max_user_shift, min(settings.max_user_shift, steps * STEP))
