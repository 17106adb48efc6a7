"""Runs the stages of a decision in order, and answers even when one of them fails."""

import logging
from dataclasses import asdict, replace
from typing import Any

from django.conf import settings
from django.utils.module_loading import import_string

from atlas.callers import new_reply_id
from atlas.llm import LLMError, get_llm
from atlas.replies import Notice, Stopwatch
from decisions.conversation.history import Exchange
from decisions.conversation.turn import Turn
from decisions.conversation.words import clip
from decisions.engine.analyzers import ADVISER_WEIGHT, LOCAL_WEIGHT, Vote, combine, consult
from decisions.engine.config import DecisionConfig
from decisions.engine.judge import Judgement, Verdict, judge, judge_override
from decisions.engine.llm_stage import LLMAnalysis, ask_llm
from decisions.engine.observation import ContextSignals, Observation, observe
from decisions.engine.request import DecisionRequest
from decisions.engine.result import Decision, DecisionReply, Method, describe_judgement
from decisions.engine.store import current_config
from decisions.rewriting.rewrite import MAX_QUERY_CHARACTERS
from decisions.rewriting.tagging import guessed_tags
from decisions.rewriting.terms import query_terms, search_terms
from decisions.signals import decision_made

logger = logging.getLogger(__name__)

_FORCED = Judgement(Verdict(True, 1.0, "The caller set force_search."), "override", (), 1.0)
_FALLBACK = Verdict(True, 0.5, "The decision engine failed, so Atlas searches to be safe.")


def decide_and_announce(request: DecisionRequest) -> Decision:
    """Decide a turn that is a request by itself, and tell the event log."""
    decision = run_decision(request)
    decision_made.send_robust(Decision, caller=request.caller, request=request, decision=decision)
    return decision


def run_decision(request: DecisionRequest, config: DecisionConfig | None = None) -> Decision:
    """Decide, overrides included. It never raises: if the engine fails, the answer is to search."""
    run = _Run(request)
    try:
        return run.decide(config or _config_for(request))
    except Exception:
        logger.exception("The decision engine failed.")
        run.warn("decision_failed", "The decision engine failed. The cause is in the server's log.")
        if request.force_search:
            return run.finish(_FORCED.verdict, "override")
        return run.finish(_FALLBACK, "fallback")


def is_overridden(request: DecisionRequest) -> bool:
    """Whether `force_search`, or an always or never rule, decides this turn. It runs no model."""
    try:
        return request.force_search or judge_override(request.turn.prompt, _config_for(request)) is not None
    except Exception:
        # The caller goes on to `run_decision`, which meets the same failure and reports it.
        return True


def warm_up() -> None:
    """Load the models and the patterns, so that a process's first request does not wait for them."""
    history = (Exchange("What is a kiln?", "An oven for pottery."),)
    run_decision(DecisionRequest(Turn("Is it used in Japan and China?", history), engine="local"))
    get_llm()


def decision_from_cache(request: DecisionRequest) -> Decision:
    """The decision to report for a first turn that the cache served before any stage ran."""
    run = _Run(replace(request, engine="rules"))
    run.read_turn()
    return run.finish(Verdict(True, 1.0, "The cache holds results for this question."), "cache")


def _config_for(request: DecisionRequest) -> DecisionConfig:
    collection_id = request.collection.pk if request.collection else None
    shift = import_string(settings.ATLAS_USER_THRESHOLD_SHIFT)(request.caller) if request.caller.user else 0.0
    return current_config(request.mode, collection_id, shift)


class _Run:
    """What one decision has gathered so far."""

    def __init__(self, request: DecisionRequest) -> None:
        self.request = request
        self.turn = request.turn
        self.watch = Stopwatch()
        self.warnings: list[Notice] = []
        self.stages: list[dict[str, Any]] = []
        self.config: DecisionConfig | None = None
        self.seen: Observation | None = None
        self.judgement: Judgement | None = None
        self.query = clip(request.turn.prompt.strip(), MAX_QUERY_CHARACTERS)
        self.terms: list[str] = []

    def warn(self, code: str, message: str) -> None:
        self.warnings.append(Notice(code=code, message=message))

    def read_turn(self) -> Observation:
        with self.watch.stage("context"):
            self.seen = observe(self.turn, use_models=self.request.engine != "rules")
        self.query = self.seen.query
        return self.seen

    def decide(self, config: DecisionConfig) -> Decision:
        engine = self.request.engine
        self.config = config = replace(config, classifier=None) if engine == "rules" else config
        seen = self.read_turn()
        with self.watch.stage("rules" if engine == "rules" else "local"):
            local = _FORCED if self.request.force_search else judge(self.turn.prompt, seen, config)
        self.judgement = local
        self.stages += describe_judgement(local)
        verdict, method = self._consult_advisers(local, seen, config)
        self._report_unread_attachments()
        with self.watch.stage("terms"):
            use_model = verdict.should_search and engine != "rules"
            self.terms = (
                query_terms(self.query, seen.ask) if use_model else search_terms(self.query, guessed_tags)
            )
        return self.finish(verdict, method)

    def _consult_advisers(
        self, local: Judgement, seen: Observation, config: DecisionConfig
    ) -> tuple[Verdict, Method]:
        engine = self.request.engine
        if local.stage == "override":
            return local.verdict, "override"
        if engine == "llm" and (analysis := self._ask_llm()):
            return analysis.verdict, "ai_only"
        votes = [Vote(local.verdict, LOCAL_WEIGHT), *(self._plug_in_votes(seen) if engine != "rules" else ())]
        is_unsure = combine(votes).confidence < config.mode.ai_threshold
        is_open = not local.is_settled or len(votes) > 1
        has_image = any(attachment.image for attachment in self.turn.attachments)
        if engine == "auto" and get_llm() and (has_image or (is_open and is_unsure)):
            # The local stages have not seen the image, so their verdict counts for less.
            weight = ADVISER_WEIGHT * (2 if has_image else 1)
            votes += [Vote(analysis.verdict, weight)] if (analysis := self._ask_llm()) else []
        return combine(votes), "rule_based" if local.stage == "rules" and len(votes) == 1 else "hybrid"

    def _plug_in_votes(self, seen: Observation) -> list[Vote]:
        votes = []
        for path in settings.ATLAS_DECISION_ANALYZERS:
            stage: dict[str, Any] = {"stage": "analyzer", "name": path}
            self.stages.append(stage)
            try:
                with self.watch.stage("analyzers"):
                    vote = consult(path, self.turn, seen.context)
            except Exception as error:
                logger.exception("The analyzer %s failed.", path)
                self.warn("analyzer_failed", f"The analyzer {path} failed and was left out.")
                stage["error"] = type(error).__name__
                continue
            stage.update({**asdict(vote.verdict), "weight": vote.weight} if vote else {"abstained": True})
            votes += [vote] if vote else []
        return votes

    def _ask_llm(self) -> LLMAnalysis | None:
        llm = get_llm()
        if llm is None:
            self.warn("llm_not_configured", "No LLM is configured, so the local verdict stands.")
            return None
        try:
            with self.watch.stage("llm"):
                analysis = ask_llm(llm, self.turn, self.request.caller)
        except LLMError as error:
            self.warn(error.code, f"{error.message} Atlas fell back on the local verdict.")
            self.stages.append({"stage": "llm", "error": error.code})
            return None
        self.stages.append({"stage": "llm", **asdict(analysis)})
        self.query = analysis.query or self.query
        return analysis

    def _report_unread_attachments(self) -> None:
        llm_answered = any(stage["stage"] == "llm" and "error" not in stage for stage in self.stages)
        for attachment in self.turn.attachments:
            if attachment.image and not llm_answered:
                cause = (
                    "no LLM is configured" if get_llm() is None else "the LLM gave no verdict on this turn"
                )
                self.warn("image_not_analyzed", f"The image '{attachment.name}' was not read: {cause}.")
            elif not attachment.image and not attachment.text:
                message = f"'{attachment.name}' is empty, or neither text nor an image. Send its text."
                self.warn("attachment_not_read", message)

    def finish(self, verdict: Verdict, method: Method) -> Decision:
        unknown = ContextSignals(
            topic_continuity=0.0, semantic_similarity=None, information_coverage=0.0, context_richness=0.0
        )
        reply = DecisionReply(
            id=new_reply_id(),
            should_search=verdict.should_search,
            confidence=round(verdict.confidence, 3),
            reason=verdict.reason,
            decision_method=method,
            query=self.query,
            search_terms=self.terms,
            context=self.seen.context if self.seen else unknown,
            warnings=self.warnings,
            timings_ms=self.watch.timings(),
        )
        decision = Decision(reply, self.stages, self.seen, self.judgement, self.config)
        if self.request.debug:
            ask = self.seen.ask if self.seen else self.query
            reply["debug"] = {"ask": ask, "stages": self.stages, "settings": decision.settings}
        return decision
