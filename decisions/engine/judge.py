"""The local decision, as a pure function of an observed turn and a configuration."""

from dataclasses import dataclass

from decisions.classifier.model import Features
from decisions.conversation.language import is_unfamiliar
from decisions.engine.config import DecisionConfig, ModeSettings
from decisions.engine.features import features_of
from decisions.engine.observation import Observation
from decisions.engine.patterns import Kind, Rule
from decisions.engine.rules import RuleVerdict, weigh_rules

_FOREIGN_NEED_FLOOR = 0.62
_FOREIGN_NEED_RANGE = 0.1
_ANSWERED = 0.75


@dataclass(frozen=True, slots=True)
class Verdict:
    should_search: bool
    confidence: float
    reason: str


@dataclass(frozen=True, slots=True)
class Judgement:
    """A local verdict with its working. `stage` is `override`, `rules` or `classifier`."""

    verdict: Verdict
    stage: str
    matched: tuple[Rule, ...]
    # The need for new information, after coverage has lowered it. Above `threshold`, Atlas searches.
    need: float
    threshold: float = 0.5
    rules: RuleVerdict | None = None
    features: Features | None = None
    classifier_need: float | None = None

    @property
    def is_settled(self) -> bool:
        """Whether later stages have nothing to add."""
        return self.rules is None or self.rules.is_settled

    def is_unsure(self, mode: ModeSettings) -> bool:
        """Whether a configured LLM would be asked, where no plug-in has a say."""
        return not self.is_settled and self.verdict.confidence < mode.ai_threshold


def judge(prompt: str, seen: Observation, config: DecisionConfig) -> Judgement:
    return judge_override(prompt, config) or weigh_evidence(seen, config)


def judge_override(prompt: str, config: DecisionConfig) -> Judgement | None:
    rule = config.rules.override(prompt, config.collection_id)
    if rule is None:
        return None
    always = rule.kind == Kind.ALWAYS_SEARCH
    reason = f'The prompt matches the {"always" if always else "never"}-search rule "{rule.text}".'
    return Judgement(Verdict(always, 1.0, reason), "override", (rule,), float(always))


def weigh_evidence(seen: Observation, config: DecisionConfig) -> Judgement:
    matches = config.rules.evidence(seen.ask, config.collection_id)
    rules = weigh_rules(seen, matches)
    need, features, estimate = rules.need, None, None
    search_reason = rules.search_reason
    if config.classifier and not rules.is_settled:
        features = features_of(seen, rules)
        need = estimate = config.classifier.need(features)
        if is_unfamiliar(seen.ask):
            need = _FOREIGN_NEED_FLOOR + _FOREIGN_NEED_RANGE * estimate
            search_reason = "The prompt does not seem to be in English, so Atlas leans towards searching."
    coverage = seen.context["information_coverage"] * (1 - rules.weights.get(Kind.RECENCY, 0.0))
    # Cubed, because half of a question's words is far less than half of its answer.
    need *= 1 - config.mode.history_weight * coverage**3
    threshold = min(1.0, max(0.0, _threshold(seen, rules, config) + config.bounded_shift))
    if need > threshold:
        verdict = Verdict(True, (need - threshold) / (1 - threshold), search_reason)
    else:
        confidence = (threshold - need) / threshold if threshold else 0.0
        verdict = Verdict(False, confidence, _skip_reason(seen, rules, coverage))
    matched = tuple(dict.fromkeys(match.rule for match in matches))
    stage = "rules" if features is None else "classifier"
    return Judgement(verdict, stage, matched, need, threshold, rules, features, estimate)


def _threshold(seen: Observation, rules: RuleVerdict, config: DecisionConfig) -> float:
    if seen.is_grounded and rules.weights.keys() & {Kind.ELABORATION, Kind.CLARIFICATION}:
        return config.mode.elaboration_threshold
    if seen.is_grounded and rules.weights.keys() & {Kind.REFERENTIAL, Kind.CONTINUATION}:
        return config.mode.referential_threshold
    return config.mode.search_threshold


def _skip_reason(seen: Observation, rules: RuleVerdict, coverage: float) -> str:
    # A bare "it" explains little, so any other account of the skip comes first.
    is_telling = rules.weights.keys() - {Kind.REFERENTIAL} or (
        not rules.leftover and not seen.brings_document
    )
    if rules.skip_reason and is_telling:
        return rules.skip_reason
    if seen.brings_document:
        return "The prompt can be answered from the text that came with it."
    if coverage >= _ANSWERED:
        return "The conversation already holds the answer."
    if seen.is_grounded:
        return "The prompt can be answered from the conversation, with no new information."
    return "The prompt is conversation or a task that needs no new information."
