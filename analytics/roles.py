"""Two ready groups for the admin. Neither can see or manage keys, accounts or schedules."""

from typing import Any

from django.apps import apps as global_apps
from django.db import DEFAULT_DB_ALIAS, transaction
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
    """Each is made once, so that no upgrade undoes an operator's editing, renaming or deleting of it."""
    try:
        groups, permissions = (
            apps.get_model("auth", name).objects.using(using) for name in ("Group", "Permission")
        )
        markers = apps.get_model("atlas", "Marker").objects.using(using)
        apps.get_model("analytics", "Event")
    except LookupError:
        return
    for name, granted in GROUPS.items():
        with transaction.atomic(using):
            _, is_new = markers.get_or_create(name=f"group:{name}")
            if is_new and not groups.filter(name=name).exists():
                groups.create(name=name).permissions.set(permissions.filter(granted))
