"""One search, from options to reply: plan, retrieve, correct, select, explain."""

import logging
from dataclasses import asdict, dataclass, replace

from atlas.callers import INTERNAL, Caller, new_reply_id
from atlas.errors import ModelUnavailable
from atlas.llm import get_llm
from atlas.replies import Notice, Stopwatch
from atlas.text import count_of
from search.access import visible_collections
from search.keyword.blocks import BLOCK_FORMAT
from search.models import Collection, IndexState
from search.options import SearchOptions
from search.pipeline.attempt import Attempt, Context, run_attempt
from search.pipeline.correction import correct
from search.pipeline.feedback import with_feedback
from search.pipeline.hits import read_chunks
from search.pipeline.judging import judge
from search.pipeline.llm_steps import consult, with_generated_text
from search.pipeline.presentation import present_hits
from search.pipeline.query import MAX_TERMS, Query, prepare_query
from search.pipeline.reranking import RERANKED, rerank
from search.pipeline.scope import resolve_scope, unknown_field_warnings
from search.pipeline.selection import select
from search.pipeline.snapshot import in_snapshot
from search.pipeline.strategy import Plan, classify, make_plan, unapplied_weights
from search.ranking.summary import summarise
from search.replies import Correction, SearchReply
from search.signals import search_finished
from search.text.analysis import ANALYZER_VERSION, get_analyzer

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class Notes:
    """What a search has to say about itself, gathered along the way."""

    warnings: list[Notice]
    applied: list[str]


def run_search(
    collection: Collection, query: str, options: SearchOptions, caller: Caller = INTERNAL
) -> SearchReply:
    """Search as a request of its own, which is announced for analytics."""
    reply = find(collection, query, options, caller)
    search_finished.send_robust(
        None, caller=caller, collection=collection, query=query, options=options, reply=reply
    )
    return reply


def find(
    collection: Collection, query: str, options: SearchOptions, caller: Caller = INTERNAL
) -> SearchReply:
    """Search as one stage of a larger request. The key's filters always apply.

    Afterwards `collection.state` is the state that was searched.
    """
    watch, notes = Stopwatch(), Notes([], [])
    prepared, plan = _prepare(collection, query, options, caller, watch, notes)

    def search_in(state: IndexState) -> SearchReply | None:
        if state.generation != collection.state.generation:
            return None
        collection.state = state
        # A replica that fails half-way must leave no notes behind.
        own_notes = Notes([*notes.warnings], [*notes.applied])
        return _search(collection, prepared, plan, options, caller, watch, own_notes)

    if reply := in_snapshot(collection, search_in):
        return reply
    # The model changed after the query was embedded.
    collection.refresh_from_db(from_queryset=visible_collections(None))
    return find(collection, query, options, caller)


def _prepare(
    collection: Collection, text: str, options: SearchOptions, caller: Caller, watch: Stopwatch, notes: Notes
) -> tuple[Query, Plan]:
    """The slow steps, which hold no transaction open."""
    llm = get_llm()
    plan = make_plan(options, classify(get_analyzer(collection.language), text), text, has_llm=bool(llm))
    ask_type = options.search_method == "auto" and options.query_classifier == "llm"
    generated: dict[str, list[str]] = {}
    if plan.use_hyde or ask_type or (llm and plan.num_expands):
        with watch.stage("llm"):
            advice = consult(
                llm,
                text,
                hyde=plan.use_hyde,
                expansions=plan.num_expands,
                classify=ask_type,
                caller=caller,
            )
        notes.warnings += advice.warnings
        generated = {step: texts for step, texts in advice.texts.items() if step != "classification"}
        if advice.classification:
            # The one deadline is spent, so a query that turns out abstract is expanded by feedback.
            plan = make_plan(options, advice.classification, text, has_llm="hyde" in generated)
        if "expansion" in generated:
            plan = replace(plan, num_expands=0)
    notes.warnings += unapplied_weights(options, plan)

    with watch.stage("embedding"):
        query, plan = _embedded(collection, text, plan, notes)
        if generated:
            query = with_generated_text(
                collection, query, [text for texts in generated.values() for text in texts]
            )
    notes.applied += [*["synonyms"] * (len(query.readings) > 1), *sorted(generated)]
    return query, plan


def _embedded(collection: Collection, text: str, plan: Plan, notes: Notes) -> tuple[Query, Plan]:
    terms = get_analyzer(collection.language).query_terms(text)
    if len(terms) > MAX_TERMS:
        message = f"Of the query's {len(terms):,} terms, the {MAX_TERMS} longest were searched."
        notes.warnings.append(Notice(code="query_shortened", message=message))
    if not terms:
        notes.warnings.append(
            Notice(code="no_searchable_words", message="The query holds no letter or digit.")
        )
        return prepare_query(collection, text, embed=False), replace(plan, follows_hits=False)
    try:
        return prepare_query(collection, text, embed=bool(plan.weights.dense)), plan
    except Exception as error:
        if not plan.weights.dense:
            raise
        cause = f"The embedding model failed: {error}"
        if not plan.weights.bm25:
            raise ModelUnavailable(cause) from error
        logger.exception("Could not embed a query for %s", collection.name)
        notes.warnings.append(
            Notice(code="dense_not_applied", message=f"Only keywords were searched. {cause}")
        )
        plan = replace(
            plan, search_method="bm25_only", weights=replace(plan.weights, dense=0.0), self_correct=False
        )
        return prepare_query(collection, text, embed=False), plan


def _search(
    collection: Collection,
    query: Query,
    plan: Plan,
    options: SearchOptions,
    caller: Caller,
    watch: Stopwatch,
    notes: Notes,
) -> SearchReply:
    key_filters = caller.key.filters if caller.key else {}
    context = Context(collection, resolve_scope(collection.state, options.filters, key_filters), watch)
    attempt, corrections = _best_attempt(context, query, plan, options, notes)

    end = options.offset + options.k
    hits, compromise = select(
        context, attempt, query.text, options, max(end, RERANKED) if options.rerank else end
    )
    needed = [*hits[options.offset :], *hits[: RERANKED * options.rerank]]
    chunks = read_chunks(collection.pk, [hit.ordinal for hit in needed])
    if options.rerank:
        try:
            with watch.stage("rerank"):
                hits = rerank(attempt.query.text, hits, chunks)
            notes.applied.append("rerank")
        except ModelUnavailable as error:
            notes.warnings.append(Notice(code="rerank_not_applied", message=error.message))
    results = present_hits(get_analyzer(collection.language), attempt, hits[options.offset : end], chunks)

    notes.warnings += [*context.scope.warnings, *_index_warnings(context, plan)]
    if options.collapse_by not in (None, "document"):
        fields = [options.collapse_by or ""]
        notes.warnings += unknown_field_warnings(collection.pk, fields, key_filters, "unknown_collapse_field")
    confidence = judge(context, attempt, hits, relaxed=compromise["is_active"])
    reached = [step["target"] for hit in results for path in hit["graph_paths"] for step in path["steps"]]
    return {
        "id": new_reply_id(),
        "summary": summarise(
            len(results),
            confidence,
            compromise,
            skipped=min(options.offset, len(hits)),
            entities=list(dict.fromkeys([*attempt.entities, *reached])),
            corrected_query=attempt.query.text if attempt.query.text != query.text else None,
        ),
        "results": results,
        "confidence": confidence,
        "compromise_info": compromise,
        "strategy": {
            "search_method": attempt.plan.search_method,
            "query_type": attempt.plan.query_type,
            "reason": attempt.plan.reason,
            "weights": asdict(attempt.plan.weights),
            "applied": [*notes.applied, *["graph"] * bool(attempt.lifts)],
        },
        "corrections": corrections,
        "warnings": notes.warnings,
        "timings_ms": watch.timings(),
    }


def _best_attempt(
    context: Context, query: Query, plan: Plan, options: SearchOptions, notes: Notes
) -> tuple[Attempt, list[Correction]]:
    attempt = run_attempt(context, query, plan)
    if plan.num_expands and len(attempt.order):
        attempt = run_attempt(context, with_feedback(context, attempt), plan)
        notes.applied.append("feedback")
    if not plan.self_correct or not query.asked.counts:
        return attempt, []
    is_open = options.search_method == "auto" and not options.weights
    return correct(context, attempt, may_expand=options.num_expands != 0, may_change_method=is_open)


def _index_warnings(context: Context, plan: Plan) -> list[Notice]:
    state, warnings = context.collection.state, []
    if plan.weights.dense and (waiting := state.chunk_count - state.vector_count):
        # Under filters the number would also count chunks that the caller may not see.
        some = count_of(waiting, "chunk") if context.scope.allowed is None else "some chunks"
        message = f"Vectors are still pending for {some}, which only keywords can find until then."
        warnings.append(Notice(code="vectors_pending", message=message))
    if (state.analyzer_version, state.block_format) != (ANALYZER_VERSION, BLOCK_FORMAT):
        message = f"Another release built the keyword index. Run: atlas reindex {context.collection.name}"
        warnings.append(Notice(code="index_outdated", message=message))
    return warnings
