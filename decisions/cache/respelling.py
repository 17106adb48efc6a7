"""Gives one spelling, and one phrasing, to what can be written in several ways."""

import re
import unicodedata

from decisions.cache.vocabulary import MEASURES

_BE = "(is|are|was|were)"
_ASKS_FOR_AN_OVERVIEW = r"(?:give|provide)(?: me)? an? (?:overview|explanation|description|definition) of"
_ABOUT = r"(?:(?: some| a little| a bit| a little bit)? more)? about"
_REQUEST = re.compile(
    r"(?:(?:can|could|would) you )?(?:please )?"
    rf"(?:explain|describe|(?:tell me|i(?:['’]d| would)? (?:like|want) to know)(?:{_ABOUT})?"
    rf"|{_ASKS_FOR_AN_OVERVIEW}) "
    r"(?:the (?:basics|fundamentals|concept|idea|process) of )?(?!if\b|whether\b)(?P<rest>.+)",
    re.IGNORECASE,
)
_DIRECT = re.compile(r"(?:what|which|who|when|where|why|how)\b", re.IGNORECASE)
# Applied in order, so that one thing has one spelling.
_RESPELLINGS = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        # Contractions.
        (r"\b(?:can'?t|cannot)\b", "can not"),
        (r"\bwon'?t\b", "will not"),
        (r"\b(do|does|did|is|are|was|were|has|have|had|could|would|should|must)n'?t\b", r"\1 not"),
        (r"\b(what|who|where|when|how|why|it|that|there)'?s\b", r"\1 is"),
        (r"'ll\b", " will"),
        (r"(?<=\w)'(?:s|m|re|ve|d)\b", ""),
        (r"\bim\b", "I am"),
        # Abbreviations and marks. A slash between two words is no path.
        (r"\b(?:the u\.?s\.?a?|u\.s\.(?:a\b)?|united states(?: of america)?)(?!\w)", "USA"),
        (r"(?<=\d),(?=\d{3}\b)", ""),
        (r"(?<![\w/.])([a-z]{2,}) ?/ ?([a-z]{2,})(?![\w/]|\.\w)", r"\1 or \2"),
        (r"&|\bas well as\b", " and "),
        (r"\b((?:under|below|over|above|within) (?:\W|rs\.? ?|inr )?\d+) ?k\b", r"\g<1>000"),
        # Phrases that have a plainer form.
        (r"\bhow come\b|\bwhy is it that\b|\bwhat (?:is|are) the reasons? (?:why|that)\b", "why"),
        (r"^why (?:do|does) (.+) (?:happen|occur)\W*$", r"what causes \1"),
        (r"^how (?:do|does|would|can) (?:you|one|we) define\b", "what is"),
        (r"^how (do|does) (.+?) feel about\b", r"what \1 \2 think about"),
        (
            r"^(?:how|what) does it feel (?:like )?(?=to\b|when\b|\w+ing\b)|^how is it (?=to\b)",
            "what is it like ",
        ),
        (r"^what does it take to\b", "how to"),
        (
            r"^how (?:does|do|is|are) (.+?) (?:differ|different) (?:from|to|than)\b",
            r"what is the difference between \1 and",
        ),
        (r"^how (?:do|are) (.+ and .+) (?:differ|different)\W*$", r"what is the difference between \1"),
        (r"\b(differences?|similarit(?:y|ies)) (?:among|of)(?= \w+ and\b)", r"\1 between"),
        (r"^how (?:can|should) ([\w ]+) be (\w{3,}ed|made|built)\W*$", r"how to \2 \1"),
        (r"^how (?:is|are) ([\w ]+) made\W*$", r"how to make \1"),
        *((rf"^how {adjective} {_BE}\b", rf"what \1 the {noun} of") for adjective, noun in MEASURES.items()),
        (r"^how much (?:does|do) (.+) weigh\W*$", r"what is the weight of \1"),
        (rf"^where {_BE} (.+) (?:located|situated)\W*$", r"where \1 \2"),
        (rf"^what {_BE} the location of\b", r"where \1"),
        (rf"\b{_ASKS_FOR_AN_OVERVIEW}\b", "describe"),
        (r"\bwhat (?:is meant|do you mean) by\b", "what is"),
        (r"\bhow will (i|we|you)\b", r"how do \1"),
        (r"^what (is|are|was|were) (.+) (famous|known) for\W*$", r"why \1 \2 \3"),
        (r"\b(ways?) (?:(?:through|by|in) which )?(?:i|we|you|one) can\b", r"\1 to"),
        (r"^how much (?:does|do) (.+) cost\W*$", r"what is the cost of \1"),
        (r"\bmost of the\b", "most"),
        (r"\b(?:find|figure) out\b", "know"),
        (r"\btv (?:series|shows?|programs?|programmes?|serials?)\b", "tv show"),
        (r"\b(?:cell|mobile|smart) ?(phones?)\b", r"\1"),
        (r"^is it true that\b(?=.*\b(is|are|was|were)\b)", r"\1"),
        (r"^is it true that\b|^do you (?:think|believe)(?: that)?\b(?! in\b)", "do"),
        (r"\b(?:is|are) going to\b", "will"),
        (r"\bright now\b|\bat the moment\b|\bcurrently\b", "now"),
        (r"\b(?:what|which) (is|was) (the \w+ time (?:to|for))\b", r"when \1 \2"),
        (
            r"^why (is|are|was|were) (.+?) (?:so )?(?:important|significant)\W*$",
            r"what \1 the importance of \2",
        ),
        # Phrases that add nothing.
        (rf"\b(tell me|know){_ABOUT}\b", r"\1 about"),
        (r"\bwhy or why not\b|\bif (?:so|yes)\b|\b(?:would|i) like to(?= know\b)", ""),
        (r"\b(any|some) (?:kind|sort) of\b", r"\1"),
        (r"\b(?:or not|in order(?= to\b)|(?:a|some|the) few|at all|of all time|all the time)\b", ""),
        (r"\bthe (?:(?:basic|fundamental|core|main|key) )?(?:principles|workings) of\b", ""),
        (r"\b(?:do you think|in your opinion|according to you|in (?:the|this) world)\b", ""),
    )
]


def respell(question: str) -> str:
    text = unicodedata.normalize("NFKC", question).replace("’", "'")
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    return text


def without_request(question: str) -> str:
    """Ask directly: "could you explain tides?" gives "what is tides?"."""
    if not (found := _REQUEST.match(question)):
        return question
    rest = found["rest"].rstrip(" .?")
    return f"{rest}?" if _DIRECT.match(rest) else f"what is {rest}?"
