from atlas.api.routing import route
from decisions.api.cache import CachePurgeView, CacheStatsView
from decisions.api.decide import DecideView
from decisions.api.turns import ChatView, RetrieveView

urlpatterns = [
    *route("decide", DecideView),
    *route("retrieve", RetrieveView),
    *route("chat", ChatView),
    *route("cache/stats", CacheStatsView),
    *route("cache/purge", CachePurgeView),
]
