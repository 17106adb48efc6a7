"""Keeps every change to what is tunable, whichever way it was made, and takes changes back."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Model
from django.db.models.signals import post_delete, post_save, pre_save

from analytics.models import Change, Proposal, Target
from atlas.errors import Conflict
from atlas.logs import current_request
from decisions.models import ClassifierWeights, Mode, Pattern
from search.collections import update_collection
from search.models import Collection

THRESHOLDS = ("elaboration_threshold", "referential_threshold", "search_threshold")
TUNABLE: dict[str, tuple[type[Model], tuple[str, ...]]] = {
    Target.PATTERN: (Pattern, ("text", "is_regex", "kind", "weight", "collection_id", "enabled", "note")),
    Target.MODE: (Mode, (*THRESHOLDS, "history_weight", "ai_threshold")),
    Target.CLASSIFIER: (ClassifierWeights, ("is_active",)),
    Target.COLLECTION: (
        Collection,
        (
            "search_method",
            "query_classifier",
            "similarity_mode",
            "min_similarity_score",
            "compromise_enabled",
            "reduction_step",
            "min_threshold",
            "max_results",
        ),
    ),
}
TARGETS = {model: target for target, (model, _) in TUNABLE.items()}
_note: ContextVar[str] = ContextVar("note", default="")


@contextmanager
def noting(note: str) -> Iterator[None]:
    """Say why the enclosed changes are made."""
    token = _note.set(note)
    try:
        yield
    finally:
        _note.reset(token)


def differences(before: dict[str, Any] | None, after: dict[str, Any] | None) -> dict[str, tuple[Any, Any]]:
    old, new = before or {}, after or {}
    return {name: (old.get(name), new.get(name)) for name in old | new if old.get(name) != new.get(name)}


def permission_to_change(target: str) -> str:
    options = TUNABLE[target][0]._meta
    return f"{options.app_label}.change_{options.model_name}"


def permission_to_revert(change: Change) -> str:
    if change.target == Target.PATTERN and None in (change.before, change.after):
        return "decisions.add_pattern" if change.after is None else "decisions.delete_pattern"
    return permission_to_change(change.target)


@transaction.atomic
def revert(change: Change) -> None:
    """Put back the fields that this change altered, unless something has altered them since."""
    model = TUNABLE[change.target][0]
    row = model._default_manager.filter(pk=change.target_id).first()
    altered = differences(change.before, change.after)
    if row is None and (change.after is not None or model is not Pattern):
        raise Conflict(f"{change} no longer exists.")
    if row and (change.after is None or any(getattr(row, name) != new for name, (_, new) in altered.items())):
        raise Conflict(f"{change} has changed since. Revert the later change first.")
    with noting(f"Reverts change {change.pk}"):
        if row is None:
            set_fields(model(pk=change.target_id), change.before)
        elif change.before is not None:
            set_fields(row, {name: old for name, (old, _) in altered.items()})
        elif model is ClassifierWeights:
            set_fields(row, {"is_active": False})
        else:
            row.delete()


def set_fields(row: Model, values: dict[str, Any]) -> None:
    if isinstance(row, Collection):
        update_collection(row, **values)
        return
    for name, value in values.items():
        setattr(row, name, value)
    try:
        row.full_clean()
    except ValidationError as error:
        raise Conflict(" ".join(error.messages)) from None
    row.save()


def _state(row: Model) -> dict[str, Any]:
    return {name: getattr(row, name) for name in TUNABLE[TARGETS[type(row)]][1]}


def _remember(sender: type[Model], instance: Any, **kwargs: Any) -> None:
    stored = sender._default_manager.filter(pk=instance.pk).first() if instance.pk else None
    instance._state_before = _state(stored) if stored else None


def _saved(instance: Any, created: bool, raw: bool, **kwargs: Any) -> None:
    if not raw and not (created and isinstance(instance, Collection | Mode)):
        _record(instance, instance._state_before, _state(instance))


def _deleted(instance: Model, **kwargs: Any) -> None:
    _record(instance, _state(instance), None)


def _record(row: Model, before: dict[str, Any] | None, after: dict[str, Any] | None) -> None:
    if before == after:
        return
    target = TARGETS[type(row)]
    Change.objects.create(
        target=target,
        target_id=row.pk,
        name=str(row),
        before=before,
        after=after,
        author=_author(),
        note=_note.get(),
    )
    # A proposal's gain was measured against the settings that this change has replaced.
    waiting = Proposal.objects.filter(status=Proposal.Status.OPEN)
    if target == Target.COLLECTION:
        waiting.filter(target=target, target_id=row.pk).update(status=Proposal.Status.OUTDATED)
    else:
        waiting.exclude(target=Target.COLLECTION).update(status=Proposal.Status.OUTDATED)


def _author() -> str:
    request = current_request()
    if key := getattr(request, "auth", None):
        return f"key {key.name}"
    return getattr(getattr(request, "user", None), "username", "")


for _model in TARGETS:
    pre_save.connect(_remember, sender=_model)
    post_save.connect(_saved, sender=_model)
for _model in (Pattern, ClassifierWeights):
    post_delete.connect(_deleted, sender=_model)
