"""Formats figures, and links them to their events."""

import json
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

from django import template
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from analytics.figures.rates import Rate
from analytics.pages.wording import OUTCOMES

register = template.Library()


@register.simple_tag(takes_context=True)
def link(context: Mapping[str, Any], page: str, *facts: str, **params: Any) -> str:
    """The address of a page about the same requests as this one, narrowed by facts and filters."""
    given = context["filters"].carried | {name: value for name, value in params.items() if value != ""}
    return f"{reverse(f'analytics:{page}')}?{urlencode(given | {'fact': [*filter(None, facts)]}, doseq=True)}"


@register.simple_tag
def fact(family: str, value: object) -> str:
    return f"{family}:{value}"


@register.filter
def percent(share: float | None) -> str:
    if share is None:
        return "–"
    if 0 < share < 0.001:
        return "<0.1%"
    return f"{share:.0%}" if share in (0, 1) else f"{min(share, 0.999):.1%}"


@register.filter
def rate(share: Rate | Mapping[str, Any]) -> str:
    return percent(share.value if isinstance(share, Rate) else share["rate"])


@register.filter
def interval(rate: Rate | Mapping[str, Any]) -> str:
    bounds = rate.interval if isinstance(rate, Rate) else rate["interval"]
    return "" if bounds is None else f"{bounds[0] * 100:.1f}–{bounds[1]:.1%}"


@register.filter
def width(share: float | None) -> str:
    """A CSS length, which must never be localised."""
    return f"{100 * (share or 0):.2f}%"


@register.filter
def duration(ms: float) -> str:
    if ms >= 1000:
        return f"{ms / 1000:.1f} s"
    return f"{ms:.0f} ms" if ms >= 100 else f"{ms:.1f} ms"


@register.filter
def words(name: object) -> str:
    return str(name).replace("_", " ")


@register.filter
def part(stage: str) -> str:
    return stage.rpartition(".")[2]


@register.filter
def outcome(name: str) -> str:
    return OUTCOMES[name]


@register.filter
def compact(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


@register.filter
def at(mapping: Mapping[Any, Any], key: Any) -> Any:
    return mapping.get(key)


@register.filter
def highlighted(hit: Mapping[str, Any]) -> SafeString:
    text, done = hit["text"], 0
    pieces: list[Sequence[str]] = []
    for start, end in hit.get("highlights", ()):
        if done <= start < len(text):
            pieces.append((text[done:start], text[start:end]))
            done = end
    return format_html("{}{}", format_html_join("", "{}<mark>{}</mark>", pieces), text[done:])
