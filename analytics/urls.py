from django.urls import include, path

from analytics.api import views
from atlas.api.routing import route

api = [
    *route("feedback", views.FeedbackView),
    *route("events", views.EventListView),
    *route("events.csv", views.EventExportView),
    *route("events/<str:event_id>", views.EventView),
    # The spelling with a trailing slash comes first, or the slash would be read as part of the user's id.
    *reversed(route("users/<path:user>", views.UserView)),
    *route("analytics/summary", views.SummaryView),
]

urlpatterns = [
    path("api/v1/", include(api)),
    path("admin/analytics/", include("analytics.pages.urls")),
    *route("metrics", views.MetricsView),
]
