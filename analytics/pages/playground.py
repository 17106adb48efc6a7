"""The playground: run a turn or a query through the real pipeline, and see each stage."""

from typing import Any

from django.http import HttpRequest, HttpResponseBase

from analytics.events.access import get_event
from analytics.models import Event
from analytics.pages.base import admin_page, page
from analytics.pages.playground_form import PlaygroundForm, from_event
from atlas.api.serializers import validate
from atlas.callers import Caller
from atlas.errors import AtlasError
from decisions.engine.request import DecideSerializer, read_request
from decisions.engine.service import decide_and_announce
from decisions.turn.request import RetrieveSerializer, read_turn_request
from decisions.turn.service import retrieve
from search import options
from search.models import Collection
from search.pipeline.service import run_search


@admin_page("analytics.use_playground")
def playground(request: HttpRequest) -> HttpResponseBase:
    result: dict[str, Any] = {}
    opened = get_event(request.GET["event"]) if "event" in request.GET else None
    if request.method != "POST":
        first = {"collection": Collection.objects.values_list("name", flat=True).first()}
        form = PlaygroundForm(initial=from_event(opened) if opened else first)
    elif (form := PlaygroundForm(request.POST)).is_valid():
        try:
            result = _run(form)
        except AtlasError as error:
            form.add_error(None, error.message)
    return page(request, "playground", "Playground", form=form, opened=opened, **result)


def _run(form: PlaygroundForm) -> dict[str, Any]:
    given = form.cleaned_data
    caller, collection, query = (
        Caller(user=given["user"], channel="admin"),
        given["collection"],
        given["prompt"],
    )

    def search(strategy: str) -> Any:
        return run_search(
            collection, *options.read_request(collection, query, form.search_options(strategy)), caller
        )

    if given["flow"] == "query":
        decision, first = None, search("a")
    else:
        decision, first = _run_turn(form, caller)
        query = decision["query"]
    searches = [first, *([search("b")] if given["method_b"] else [])] if first else []
    events = {
        str(pk): event
        for pk, event in Event.objects.in_bulk([one["id"] for one in (decision, *searches) if one]).items()
    }
    ranks = [{hit["chunk_id"]: rank for rank, hit in enumerate(one["results"], 1)} for one in searches]
    return {
        "decision": decision,
        "decision_event": events.get(decision["id"]) if decision else None,
        "columns": [
            {
                "name": name,
                "search": one,
                "event": events.get(one["id"]),
                "other": ranks[1 - side] if ranks[1:] else None,
            }
            for side, (name, one) in enumerate(zip("AB", searches, strict=False))
        ],
    }


def _run_turn(form: PlaygroundForm, caller: Caller) -> tuple[Any, Any]:
    given = form.cleaned_data
    body = {
        "prompt": given["prompt"],
        "history": given["history"],
        "search_decision_mode": given["mode"],
        "engine": given["engine"],
        "force_search": given["flow"] == "forced",
        "collection": given["collection"].name if given["collection"] else None,
        "debug": True,
    }
    if not given["collection"] and given["sources"] == "collection":
        return decide_and_announce(read_request(validate(DecideSerializer, body), caller)).reply, None
    # A cached reply would hide the stages that the playground is there to show.
    body |= {"sources": given["sources"].split(), "search": form.search_options("a"), "cache_mode": "off"}
    reply = retrieve(read_turn_request(validate(RetrieveSerializer, body), caller))
    return reply["decision"], reply["search"]
