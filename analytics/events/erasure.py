"""Erases what one end user left behind."""

from django.db import transaction

from analytics.events.access import visible_events
from analytics.gaps import forget_unused_wordings
from analytics.models import Label
from atlas.llm.models import CachedReply
from atlas.models import ApiKey


def erase_user(user: str, key: ApiKey | None = None) -> dict[str, int]:
    """Remove the user's traces within the key's limits. The tallies name nobody, and stay."""
    with transaction.atomic():
        events = visible_events(key).filter(user=user)
        gap_keys = [found for found in events.select_for_update().values_list("gap_key", flat=True) if found]
        _, deleted = events.only("pk").delete()
        forget_unused_wordings(gap_keys)
        counts = {"events": deleted.get("analytics.Event", 0), "labels": deleted.get(Label._meta.label, 0)}
        if key is None or not key.is_restricted:
            counts["llm_replies"], _ = CachedReply.objects.filter(user=user).delete()
    return counts
