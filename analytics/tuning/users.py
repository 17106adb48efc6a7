"""Shifts one end user's decision threshold by their own feedback, where the operator has opted in."""

import time
from functools import lru_cache
from typing import Any

from django.db.models.signals import post_save
from django.dispatch import receiver

from analytics.events.access import visible_events
from analytics.events.recording import limits_digest
from analytics.models import Label, TuningSettings
from atlas.callers import Caller
from decisions.engine.store import REFRESH_SECONDS

STEP = 0.02
RECENT_FEEDBACK = 20


def threshold_shift(caller: Caller) -> float:
    """Positive skips more. It is worked out from the labels each time, so erasing them resets it."""
    settings = _settings(time.monotonic() // REFRESH_SECONDS)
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


@lru_cache(maxsize=1)
def _settings(period: float) -> TuningSettings:
    return TuningSettings.load()


@receiver(post_save, sender=TuningSettings)
def forget_settings(**kwargs: Any) -> None:
    _settings.cache_clear()
