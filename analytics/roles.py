"""Two ready groups for the admin. Neither can see or manage keys, accounts or schedules."""

from typing import Any

from django.apps import apps as global_apps
from django.db import DEFAULT_DB_ALIAS
from django.db.models import Q

_CURATED = ("pattern", "pin", "savedquestion", "synonymset", "entityname")
_ADJUSTED = (
    "mode",
    "collection",
    "prompt",
    "classifierweights",
    "cachesettings",
    "proposal",
    "tuningsettings",
)
_APPS = Q(content_type__app_label__in=("analytics", "decisions", "search", "llm"))
_READ = Q(codename__startswith="view_") & ~Q(content_type__model="grant")
_TUNE = Q(content_type__model__in=_CURATED) | Q(
    codename__in=("add_label", "use_playground", *(f"change_{model}" for model in _ADJUSTED))
)
GROUPS = {"Analyst": _APPS & _READ, "Tuner": _APPS & (_READ | _TUNE)}


def create_groups(using: str = DEFAULT_DB_ALIAS, apps: Any = global_apps, **kwargs: Any) -> None:
    """A group that exists is left as it is, so an operator's edits survive an upgrade."""
    try:
        groups, permissions = (
            apps.get_model("auth", name).objects.using(using) for name in ("Group", "Permission")
        )
        apps.get_model("analytics", "Event")
    except LookupError:
        return
    for name, granted in GROUPS.items():
        group, created = groups.get_or_create(name=name)
        if created:
            group.permissions.set(permissions.filter(granted))
