"""The classifier's view of a turn. Changing a feature's meaning needs a new `classifier.model.FORMAT`."""

from itertools import pairwise

from atlas.inference.embedding import get_embedder
from decisions.classifier.model import EMBEDDING_MODEL, Features
from decisions.conversation import lexicon
from decisions.conversation.words import is_question, opening_word, words_of
from decisions.engine.observation import Observation
from decisions.engine.patterns import Kind
from decisions.engine.rules import RuleVerdict

_MAX_WORDS = 60


def features_of(seen: Observation, rules: RuleVerdict) -> Features:
    vector = get_embedder(EMBEDDING_MODEL).embed_query(seen.ask)
    return Features(vector, _wording(seen.ask), _signals(seen, rules))


def _wording(ask: str) -> frozenset[str]:
    words = ["0" if word.isdigit() else word for word in words_of(ask)[:_MAX_WORDS]]
    pairs = (" ".join(pair) for pair in pairwise(["^", *words, "$"]))
    return frozenset({*words, *pairs, f"opens:{opening_word(ask)}"})


def _signals(seen: Observation, rules: RuleVerdict) -> dict[str, float]:
    context = seen.context
    asks_fact = opening_word(seen.ask) in lexicon.QUESTION_WORDS
    words = seen.ask.split()
    signals = {
        "topic_continuity": context["topic_continuity"],
        "semantic_similarity": context["semantic_similarity"] or 0.0,
        "information_coverage": context["information_coverage"] ** 2,
        "context_richness": context["context_richness"] / 4,
        "has_history": seen.has_history / 2,
        "has_document": seen.has_document,
        "brings_document": seen.brings_document,
        "has_error": seen.has_error,
        "document_overlap": seen.document_overlap,
        "document_question": seen.has_document and asks_fact,
        "document_question_overlap": seen.document_overlap * asks_fact,
        "assistant_asked": seen.assistant_asked,
        "is_question": is_question(seen.ask) / 2,
        "has_name": any(word[0].isupper() and word.split("'")[0] != "I" for word in words[1:]) / 2,
        "new_terms": min(len(seen.new_terms), 4) / 4,
        "leftover_words": min(rules.leftover, 4) / 4,
        "rule_need": rules.need,
        **{f"pattern:{kind}": weight for kind, weight in rules.weights.items() if kind != Kind.REFERENTIAL},
    }
    return {name: float(value) for name, value in signals.items()}
