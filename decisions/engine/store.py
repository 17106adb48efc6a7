"""Loads the configuration from the database, and keeps each process's copy fresh."""

import logging
import time
from dataclasses import asdict, dataclass
from typing import Any

from django.apps import apps as global_apps
from django.db import DEFAULT_DB_ALIAS, transaction

from atlas.db import fetch
from atlas.refreshing import REFRESH_SECONDS
from decisions.classifier.model import Classifier, shipped_classifier
from decisions.engine.config import DecisionConfig, ModeSettings
from decisions.engine.defaults import DEFAULT_MODE, DEFAULT_MODES, DEFAULT_RULES
from decisions.engine.patterns import RuleSet
from decisions.models import ClassifierWeights, Mode, Pattern

logger = logging.getLogger(__name__)

# Digests the rows themselves, so that bulk updates and plain SQL are noticed like any other edit.
_FINGERPRINT = """
    SELECT md5(concat(
        (SELECT string_agg(p::text, ',' ORDER BY id) FROM decisions_pattern p),
        (SELECT string_agg(m::text, ',' ORDER BY id) FROM decisions_mode m),
        (SELECT max(id) FROM decisions_classifierweights WHERE is_active)
    ))
"""


@dataclass(frozen=True, slots=True)
class _Snapshot:
    fingerprint: str
    rules: RuleSet
    modes: dict[str, ModeSettings]
    classifier: Classifier


_snapshot: _Snapshot | None = None
_fresh_until = 0.0


def current_config(
    mode: str = DEFAULT_MODE, collection_id: int | None = None, threshold_shift: float = 0.0
) -> DecisionConfig:
    """The settings in force. To preview a change, pass the result through `dataclasses.replace`."""
    global _snapshot, _fresh_until
    if _snapshot is None or time.monotonic() >= _fresh_until:
        [(fingerprint,)] = fetch(_FINGERPRINT)
        if _snapshot is None or _snapshot.fingerprint != fingerprint:
            _snapshot = _load(fingerprint)
        _fresh_until = time.monotonic() + REFRESH_SECONDS
    loaded = _snapshot
    return DecisionConfig(loaded.rules, loaded.modes[mode], loaded.classifier, collection_id, threshold_shift)


def expire_config() -> None:
    """Make this process's next decision check the database."""
    global _fresh_until
    _fresh_until = 0.0


def on_config_change(**_: Any) -> None:
    expire_config()
    transaction.on_commit(expire_config)


def _load(fingerprint: str) -> _Snapshot:
    rules = RuleSet(tuple(pattern.as_rule() for pattern in Pattern.objects.filter(enabled=True)))
    modes = DEFAULT_MODES | {mode.name: mode.as_settings() for mode in Mode.objects.all()}
    return _Snapshot(fingerprint, rules, modes, _active_classifier())


def _active_classifier() -> Classifier:
    if refit := ClassifierWeights.objects.filter(is_active=True).first():
        try:
            return Classifier.from_json(refit.weights, name=str(refit))
        except (ValueError, KeyError, TypeError) as error:
            logger.error("Using the shipped classifier, because %s cannot be read: %s", refit, error)
    return shipped_classifier()


def install_defaults(using: str = DEFAULT_DB_ALIAS, apps: Any = global_apps, **_: Any) -> None:
    """After each migration, add the default modes, and the default patterns that were never installed."""
    try:
        modes, patterns, installed = (
            apps.get_model("decisions", name).objects.using(using)
            for name in ("Mode", "Pattern", "InstalledDefault")
        )
    except LookupError:
        return
    with transaction.atomic(using):
        modes.bulk_create(
            [modes.model(**asdict(mode)) for mode in DEFAULT_MODES.values()], ignore_conflicts=True
        )
        known = set(installed.values_list("key", flat=True))
        new = {key: rule for rule in DEFAULT_RULES if (key := f"{rule.kind}:{rule.text}") not in known}
        rows = [
            patterns.model(kind=rule.kind, text=rule.text, weight=rule.weight, is_regex=rule.is_regex)
            for rule in new.values()
        ]
        patterns.bulk_create(rows, ignore_conflicts=True)
        installed.bulk_create([installed.model(key=key) for key in new], ignore_conflicts=True)
    expire_config()
