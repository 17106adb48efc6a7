"""The names that an event is counted under.

An event keeps its facts, and the tallies count them. So a figure and the list of the events behind it are
two readings of one name. The names are stored: add new ones, and never change what one means.
"""

from collections.abc import Iterator

from analytics.events.request import Finished

# Warnings that an outside service failed, as opposed to those about the request.
_FAILURE_PREFIXES = ("llm_", "web_", "provider_")
_NOT_FAILURES = ("not_configured", "not_applied", "truncated")


def facts_of(request: Finished) -> list[str]:
    facts = ["request", f"kind:{request.kind}", *_decision_facts(request), *_search_facts(request)]
    if request.caller.channel == "demo":
        facts.append("demo")
    if request.cache and request.cache["looked_up"]:
        facts.append("cache_lookup")
    if request.is_cache_hit:
        facts.append("cache_hit")
    for code in (notice["code"] for notice in request.warnings):
        is_failure = code.startswith(_FAILURE_PREFIXES) and not code.endswith(_NOT_FAILURES)
        facts += ["failure", f"failure:{code}"] if is_failure else [f"warning:{code}"]
    return list(dict.fromkeys(facts))


def _decision_facts(request: Finished) -> Iterator[str]:
    if request.decision is None:
        return
    yield "decision"
    yield f"method:{request.decision['decision_method']}"
    yield f"mode:{request.asked['search_decision_mode']}"
    if not request.decision["should_search"]:
        yield "skipped"
    if request.trace.get("asked_llm"):
        yield "llm"
    for pattern in request.trace.get("patterns", ()):
        yield f"pattern:{pattern['id']}"


def _search_facts(request: Finished) -> Iterator[str]:
    if request.search is None:
        return
    ladder = request.search["compromise_info"]
    yield "search"
    yield f"confidence:{request.search['confidence']['level']}"
    if ladder["is_active"]:
        yield "compromise"
        yield f"attempts:{ladder['attempts']}"
    if request.outcome == "none":
        yield "empty"
    else:
        yield f"{'relaxed' if ladder['is_active'] else 'landed'}:{round(ladder['current_threshold'])}"
    # A cached reply repeats the corrections of the search that made it.
    for correction in () if request.is_cache_hit else request.search["corrections"]:
        yield "corrected"
        yield f"tried:{correction['step']}"
        if correction["kept"]:
            yield f"kept:{correction['step']}"
