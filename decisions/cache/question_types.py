"""What a question asks for: a thing, a reason, a method, a time, a yes or a no."""

import re

from decisions.conversation.lexicon import AUXILIARIES

# How a thing works, as opposed to how to do it.
WORKINGS = "workings"
# Openings that ask for whatever follows them.
_PREAMBLE = re.compile(
    r"^(?:(?:hi|hello|hey|please|so|ok|okay|[,.!]) )*"
    r"(?:(?:can|could|would|will|do|does) (?:you|u|anyone|someone|anybody|somebody) (?:please )?"
    r"(?=tell|explain|describe|give|show|list|suggest|recommend|know|help|provide|share|name))?"
    r"(?:(?:tell|explain|describe|give|show|list|suggest|recommend|know|provide|share|name)\b)?"
)
# A condition or a topic may come before the question: "if I cancel, can I get a refund?"
_LEAD_IN = re.compile(
    rf"^(?!wh|how\b|(?:{'|'.join(sorted(AUXILIARIES))})\b)[^,:]+[,:] "
    r"(?=(?:is|are|was|were|do|does|did|can|could|will|would|should|what|which|who|why|how|when|where)\b)"
)
_QUESTION_WORD = re.compile(
    r"\b(?:(?P<amount>how (?:much|many))|(?P<degree>how (?:long|far|old|often|big|large|tall|high|deep|fast|quickly"
    r"|hard|difficult|good|well|common))|(?P<how>how)|(?P<why>why)|(?P<when>when)|(?P<where>where)"
    r"|(?P<who>who(?:m|se)?)|(?P<what>what|which))\b"
)
# Whoever asks these is served by the same pages as someone who asks how, or which.
_IMPLIED = (
    (
        "how",
        re.compile(r"^can (?:i|we|you|one) (?!be\b|have\b)|^is it possible to\b|^what (?:is|was) .*\blike\b"),
    ),
    ("what", re.compile(r"^(?:what \w+ |(?:me |us )?(?:about )?)the process of\b")),
    (WORKINGS, re.compile(r"^(?:me |us )?how (?!.*\b(?:i|we|you|to)\b).+ works?$|\bthe process of\b")),
    ("how", re.compile(r"^(?:what (?:is|are)|is there) (?:\w+ ){1,2}(?:cure|treatment|remedy|fix)s? for\b")),
    ("what", re.compile(r"^(?:is there|are there|do \w+ have) (?:any|some)\b")),
    ("what", re.compile(r"^(?:where|who) (?:is|are) (?:the|a|some) (?:\w+est|most|good)\b")),
)
_ASKS_TO_EXPLAIN = re.compile(r"\bexplain\b")
_ASKS_FOR_A_METHOD = re.compile(
    r"\b(?:ways?|methods?|techniques?|tips|tricks|steps|strategy|strategies|procedure|process) (?:to|of|for|on|i)\b"
    r"|\bwhat (?:(?:should|can|do) (?:i|we|one|you) do|(?:can|should) be done)\b|^is there (?:a|any) way\b"
    r"|\b(?:suggestions|advice|ideas|tutorials?|guides?) (?:on|for|about) how\b"
)


def question_types(text: str) -> frozenset[str]:
    """Every type that lower-case words, joined by spaces, can be taken for. Each question gives its own."""
    *questions, rest = text.split("?")
    kinds = set()
    for question in questions or [rest]:
        sentence = question.strip(" .").rpartition(" . ")[2] if questions else question
        asked = _LEAD_IN.sub("", _PREAMBLE.sub("", sentence).strip())
        found = _QUESTION_WORD.search(asked)
        kind = (
            "yes or no"
            if asked.partition(" ")[0] in AUXILIARIES
            else str(found.lastgroup)
            if found
            else "what"
        )
        kinds.add("how" if kind in ("what", "yes or no") and _ASKS_FOR_A_METHOD.search(asked) else kind)
        if kind == "what" and not found and _ASKS_TO_EXPLAIN.search(sentence):
            kinds.add(WORKINGS)
        kinds.update(implied for implied, pattern in _IMPLIED if pattern.search(asked))
    return frozenset(kinds)
