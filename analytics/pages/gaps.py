"""The list of content gaps."""

import logging

from django.http import HttpRequest, HttpResponseBase

from analytics.figures.window import Window
from analytics.gaps import Gap, group_new_wordings, rank_gaps
from analytics.pages.base import admin_page, page, whole_number
from analytics.pages.filters import WindowForm
from atlas.errors import ModelUnavailable
from search.models import Pin

logger = logging.getLogger(__name__)
PER_PAGE = 25
# A page groups this many new wordings itself, and leaves any more to the job.
GROUPED_ON_VIEW = 40


def current_gaps(window: Window, *, limit: int, offset: int = 0) -> list[Gap]:
    try:
        group_new_wordings(window, limit=GROUPED_ON_VIEW, newest=10 * GROUPED_ON_VIEW)
    except ModelUnavailable as error:
        logger.warning("New content gaps stay ungrouped: %s", error.message)
    return rank_gaps(window, limit=limit, offset=offset)


@admin_page()
def gaps(request: HttpRequest) -> HttpResponseBase:
    filters, offset = WindowForm(request.GET), whole_number(request, "offset")
    found = current_gaps(filters.window(), limit=PER_PAGE + 1, offset=offset)
    queries = [event.query for gap in found for event in gap.examples]
    pinned = set(Pin.objects.filter(question__in=queries).values_list("collection_id", "question"))
    rows = [
        (gap, any((event.collection_id, event.query) in pinned for event in gap.examples))
        for gap in found[:PER_PAGE]
    ]
    following = offset + PER_PAGE if len(found) > PER_PAGE else None
    return page(request, "gaps", "Content gaps", filters=filters, rows=rows, following=following)
