"""The cache's settings, and how long an entry may be served."""

import re

from atlas.refreshing import Refreshed
from decisions.models import CacheSettings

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


current_settings = Refreshed(CacheSettings, CacheSettings.load)


def is_about_the_present(question: str) -> bool:
    return bool(_ABOUT_THE_PRESENT.search(question))


def lifetime(settings: CacheSettings, question: str, *, used_web: bool) -> int:
    """Seconds for which results may answer this question."""
    usual = settings.web_lifetime if used_web else settings.collection_lifetime
    return min(usual, settings.present_lifetime) if is_about_the_present(question) else usual
