"""Reads a relation's type from the English words between two names, and words it for explanations."""

import re

# Verbs of lasting states, whose relations are worded in the present, with their past participles.
_PARTICIPLES = {
    "supersedes": "superseded", "replaces": "replaced", "owns": "owned", "runs": "run", "operates": "operated",
    "manages": "managed", "leads": "led", "makes": "made", "builds": "built", "supplies": "supplied",
    "manufactures": "manufactured", "produces": "produced", "requires": "required", "uses": "used",
    "contains": "contained", "includes": "included", "powers": "powered", "maintains": "maintained",
    "controls": "controlled", "sells": "sold", "feeds": "fed", "drives": "driven", "hosts": "hosted",
    "serves": "served", "supports": "supported", "extends": "extended", "holds": "held", "funds": "funded",
    "employs": "employed", "needs": "needed", "calls": "called", "causes": "caused", "fixes": "fixed",
}  # fmt: skip
_PRESENT = {participle: verb for verb, participle in _PARTICIPLES.items()} | {"written": "wrote"}
_PAST = r"[a-z]{2,}ed|run|led|made|built|sold|fed|held|bought|driven|written|born"
_ADVERB = (
    r"(?:(?:now|also|still|since|later|then|first|currently|recently|fully|wholly|directly|originally) )?"
)
_KIND = r"(?:(?!(?:not|never|no|and|or|nor|but|that|if|may|might|[a-z]+ly)\b)[a-z]+ ){0,2}?"
_BE = rf"(?:is|are|was|were|(?:has|have|had) {_ADVERB}been) {_ADVERB}"
_PREPOSITION = "by|in|on|to|with|from|at|for|into"
_CLAUSE = re.compile(
    rf"(?:, (?:which|who) |{_KIND})"
    rf"(?:{_BE}(?P<passive>(?:{_PAST}) (?:{_PREPOSITION}))"
    rf"|{_BE}(?:the |an? )?(?P<role>(?:[a-z]+ )?[a-z]+ of|compatible with)"
    rf"|(?:has |have )?{_ADVERB}(?P<active>{'|'.join(_PARTICIPLES)}|acquired|bought|founded|wrote|succeeded"
    rf"|replaced|superseded|(?:depends|relies|runs) on|(?:reports|belongs|connects) to|works (?:for|at)))"
    r"(?: the| an?)?(?: new| newer| older| old)?"
)
_DENIAL = re.compile(r"\b(?:not|never|no)\b")


def relation_type(between: str) -> str | None:
    """The words "was superseded by the" give `superseded_by`. Denied and doubtful wordings give nothing."""
    words = " ".join(between[:200].lower().split())
    match = _CLAUSE.fullmatch(words) if len(words) < 80 and not _DENIAL.search(words) else None
    return (match["passive"] or match["role"] or match["active"]).replace(" ", "_") if match else None


def is_succession(kind: str) -> bool:
    return kind.startswith(("supersede", "replace", "succe", "renamed"))


def describe_source(kind: str) -> str:
    """The words that follow the source and lead to the target: "which is owned by"."""
    words = kind.replace("_", " ")
    first = words.partition(" ")[0]
    is_verb = first.endswith("s") or " " not in words
    return f"which {words}" if is_verb else f"which is {words}"


def describe_target(kind: str) -> str:
    """The words that follow the target and lead back to the source: "which owns"."""
    words = kind.replace("_", " ")
    if kind.endswith("_by"):
        return f"which {_PRESENT.get(words[:-3], words[:-3])}"
    if kind in _PARTICIPLES or re.fullmatch(_PAST, kind):
        return f"which is {_PARTICIPLES[kind]} by" if kind in _PARTICIPLES else f"which was {kind} by"
    if kind.endswith("_of"):
        return f"whose {words[:-3]} is"
    return f"which is linked by '{words}' from"
