from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from django.db.models import Q, QuerySet

from analytics.models import Event

HOUR = timedelta(hours=1)
DAY = timedelta(days=1)
BEGINNING = datetime(2000, 1, 1, tzinfo=UTC)
END = datetime(3000, 1, 1, tzinfo=UTC)
# Long enough to compare a month with the same month a year before. Daily counts are kept for good.
HOURS_KEPT = timedelta(days=400)


@dataclass(frozen=True, slots=True)
class Window:
    """The requests that a figure is about: from `since`, up to but not including `until`."""

    since: datetime = BEGINNING
    until: datetime = END
    # A condition on the fields of `Origin`, which events and tallies share.
    origin: Q = field(default_factory=Q)

    def events(self) -> QuerySet[Event]:
        return Event.objects.filter(self.origin, at__gte=self.since, at__lt=self.until)

    def labelled(self) -> QuerySet[Event]:
        """The labelled part of the traffic, which leaves out the playground's runs."""
        return self.events().filter(is_labelled=True).exclude(channel="admin")


def floor(moment: datetime, unit: timedelta) -> datetime:
    return BEGINNING + (moment - BEGINNING) // unit * unit


def ceiling(moment: datetime, unit: timedelta) -> datetime:
    return BEGINNING - (BEGINNING - moment) // unit * unit


def hours_kept_from(now: datetime) -> datetime:
    return floor(now - HOURS_KEPT, DAY)
