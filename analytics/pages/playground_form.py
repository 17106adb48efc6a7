"""The playground's form, and how a logged event fills it."""

import json
import re
from dataclasses import asdict
from typing import Any

from django import forms

from analytics.models import Event
from analytics.tuning.searches import applied_filters
from atlas.api.json import parse_json
from atlas.errors import InvalidJSON
from decisions.engine.defaults import DEFAULT_MODE, DEFAULT_MODES
from decisions.engine.request import ENGINES
from search.models import Collection
from search.models.collections import SearchMethod
from search.options import SearchOptions, complete_options

_SPEAKER = re.compile(r"^(user|assistant|tool):", re.IGNORECASE | re.MULTILINE)
_SPEAKERS = {"user": "User", "tool_output": "Tool", "assistant": "Assistant"}
_METHODS = [(name, name) for name in SearchMethod.values]
_FLOWS = {"turn": "Whole turn", "forced": "Forced search", "query": "Query as typed"}
_SOURCES = {"collection": "Collection", "web": "Web", "collection web": "Both"}


class ObjectField(forms.CharField):
    def __init__(self, placeholder: str) -> None:
        super().__init__(
            required=False, widget=forms.TextInput({"placeholder": placeholder, "class": "at-code"})
        )

    def clean(self, value: Any) -> dict[str, Any]:
        try:
            parsed = parse_json(super().clean(value) or "{}")
        except InvalidJSON as error:
            raise forms.ValidationError(error.message) from None
        if not isinstance(parsed, dict):
            raise forms.ValidationError("Expected a JSON object.")
        return parsed


class PlaygroundForm(forms.Form):
    history = forms.CharField(
        label="Earlier conversation",
        required=False,
        widget=forms.Textarea(
            {"rows": 4, "placeholder": "User: Describe the Fernline tent\nAssistant: It sleeps two…"}
        ),
    )
    prompt = forms.CharField(
        label="Prompt or query",
        widget=forms.Textarea({"rows": 2, "autofocus": True, "placeholder": "and the weight?"}),
    )
    collection = forms.ModelChoiceField(
        Collection.objects.select_related("state"), required=False, empty_label="None", to_field_name="name"
    )
    flow = forms.ChoiceField(choices=_FLOWS.items())
    sources = forms.ChoiceField(choices=_SOURCES.items())
    mode = forms.ChoiceField(choices=[(name, name) for name in DEFAULT_MODES], initial=DEFAULT_MODE)
    engine = forms.ChoiceField(choices=[(name, name) for name in ENGINES])
    filters = ObjectField('{"site": "north"}')
    method_a = forms.ChoiceField(
        label="Strategy A", choices=[("", "Collection's default"), *_METHODS], required=False
    )
    options_a = ObjectField('{"k": 5, "min_similarity_score": 60}')
    method_b = forms.ChoiceField(
        label="Strategy B", choices=[("", "No comparison"), *_METHODS], required=False
    )
    options_b = ObjectField('{"rerank": true}')
    # The end user of the event that was opened, so that erasing them takes these runs too.
    user = forms.CharField(required=False, strip=False, max_length=256, widget=forms.HiddenInput)

    def clean_history(self) -> list[dict[str, str]]:
        before, *parts = _SPEAKER.split(self.cleaned_data["history"])
        if before.strip():
            raise forms.ValidationError(
                "Start each message on a new line with “User:”, “Assistant:” or “Tool:”."
            )
        return [
            {"role": role.lower(), "content": text.replace("\r\n", "\n").replace("\n  ", "\n").strip()}
            for role, text in zip(parts[::2], parts[1::2], strict=True)
        ]

    def clean(self) -> None:
        given = self.cleaned_data
        if not given.get("collection") and (given.get("flow") == "query" or given.get("method_b")):
            self.add_error("collection", "Choose a collection to search.")

    def search_options(self, strategy: str) -> dict[str, Any]:
        given = self.cleaned_data
        chosen = {"search_method": given[f"method_{strategy}"] or None, "filters": given["filters"]}
        return chosen | given[f"options_{strategy}"]


def from_event(event: Event) -> dict[str, Any]:
    """The form's values for asking again what this event asked, under its key's filters too."""
    asked, options = event.detail["request"], dict(event.detail.get("options", {}))
    defaults = SearchOptions("", 0, None)
    given = {
        name: value
        for name, value in options.items()
        if name not in ("search_method", "filters", "compromise", "min_similarity_score")
        and value != getattr(defaults, name, value)
    }
    filters = applied_filters(event)
    # Later lines are indented, so that none of them can pass for the start of a message.
    messages = [
        f"{speaker}: " + exchange[part].replace("\n", "\n  ")
        for exchange in event.detail.get("history", ())
        for part, speaker in _SPEAKERS.items()
        if part in exchange
    ]
    return {
        "prompt": event.prompt,
        "history": "\n".join(messages),
        "collection": event.collection,
        "flow": "query" if event.kind == Event.Kind.SEARCH else "forced" if asked["force_search"] else "turn",
        "sources": " ".join(asked.get("sources", ["collection"])),
        "mode": asked.get("search_decision_mode", DEFAULT_MODE),
        "engine": asked.get("engine", "auto"),
        "filters": json.dumps(filters, ensure_ascii=False) if filters else "",
        "method_a": options.get("search_method", ""),
        "options_a": json.dumps(given | _changed_thresholds(event), ensure_ascii=False).removeprefix("{}"),
        "user": event.user,
    }


def _changed_thresholds(event: Event) -> dict[str, Any]:
    """The thresholds that were in force, where they are not the collection's today."""
    logged = event.detail.get("options")
    if not logged:
        return {}
    today = asdict(complete_options(Collection.objects.filter(pk=event.collection_id).first(), {}))
    names = ("min_similarity_score", "compromise")
    return {
        name: False if logged[name] is None else logged[name] for name in names if logged[name] != today[name]
    }
