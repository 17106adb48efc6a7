"""The cache's settings, and how long an entry may be served."""

import re
import time
from functools import lru_cache
from typing import Any

from django.db.models.signals import post_delete, post_save

from decisions.models import CacheSettings

REFRESH_SECONDS = 2
_ABOUT_THE_PRESENT = re.compile(
    r"""\b(?:
        today|tonight|tomorrow|yesterday|now|nowadays|currently|current|latest|newest|recent|recently|upcoming
        |live\ (?:score|result|stream|update|traffic)s?|breaking|trending|so\ far|still|yet|at\ the\ moment
        |(?:this|next|last)\ (?:morning|afternoon|evening|night|week|weekend|month|quarter|season|year)
        |prices?|priced|costs?|worth|fares?|(?:exchange|interest|mortgage)\ rates?|how\ much\ (?:is|are)
        |stocks?|news|headlines?|weather|forecast|scores?|standings|outages?|delays?|what\ time
        |heute|jetzt|aktuell\w*|preise?|aujourd|maintenant|actuel\w*|prix|hoy|ahora|precios?|hoje|agora|oggi
    )\b|今天|今日|现在|現在|最新|价格|価格|сегодня|сейчас""",
    re.IGNORECASE | re.VERBOSE,
)


def read_settings() -> CacheSettings:
    return CacheSettings.objects.first() or CacheSettings()


def current_settings() -> CacheSettings:
    """The settings, at most two seconds old, which spares most requests a query."""
    return _settings_during(int(time.monotonic() // REFRESH_SECONDS))


@lru_cache(maxsize=1)
def _settings_during(period: int) -> CacheSettings:
    return read_settings()


def forget_settings(**signal_arguments: Any) -> None:
    _settings_during.cache_clear()


post_save.connect(forget_settings, sender=CacheSettings)
post_delete.connect(forget_settings, sender=CacheSettings)


def is_about_the_present(question: str) -> bool:
    return bool(_ABOUT_THE_PRESENT.search(question))


def lifetime(settings: CacheSettings, question: str, *, used_web: bool) -> int:
    """Seconds for which results may answer this question."""
    usual = settings.web_lifetime if used_web else settings.collection_lifetime
    return min(usual, settings.present_lifetime) if is_about_the_present(question) else usual
