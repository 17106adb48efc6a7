from atlas.api.routing import route
from decisions.api.decide import DecideView

urlpatterns = [
    *route("decide", DecideView),
]
