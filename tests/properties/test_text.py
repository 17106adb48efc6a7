"""The analyser and the chunker, on any text."""

import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from atlas.inference.embedding import get_embedder
from atlas.text import clean_text
from search.text.analysis import MAX_TERM_LENGTH, get_analyzer, highlights
from search.text.chunking import MAX_CHUNK_CHARS, cut_passages, text_to_embed
from search.text.languages import LANGUAGES
from search.text.sections import count_breaks, split_sections
from tests.properties.conftest import examples
from tests.properties.strategies import texts

analyzers = st.sampled_from(sorted(LANGUAGES)).map(get_analyzer)
formats = st.sampled_from(["text", "markdown"])
long_texts = st.lists(st.tuples(texts, st.sampled_from([1, 1, 20, 200])), max_size=4).map(
    lambda parts: "".join(text * times for text, times in parts)
)


@examples(200)
@given(analyzers, texts)
def test_terms_can_be_stored_joined_by_spaces(analyzer, text):
    terms = analyzer.terms(text)

    assert clean_text(" ".join(terms)).split() == terms
    assert all(len(term) <= MAX_TERM_LENGTH for term in terms)


@examples(200)
@given(analyzers, texts)
def test_a_text_as_a_query_asks_only_for_terms_that_it_was_indexed_by(analyzer, text):
    asked, indexed = analyzer.query_terms(text), analyzer.terms(text)

    assert set(asked) <= set(indexed)
    assert bool(asked) == bool(indexed)


@examples(100)
@given(analyzers, st.text(st.characters(categories=["Ll", "Zs"], max_codepoint=0x52F)))
def test_composed_and_decomposed_accents_give_the_same_terms(analyzer, text):
    assert analyzer.terms(unicodedata.normalize("NFD", text)) == analyzer.terms(text)


@examples(200)
@given(analyzers, texts, texts)
def test_highlights_are_ordered_apart_and_inside_the_text(analyzer, text, query):
    spans = highlights(analyzer, f"{text} {query}", frozenset(analyzer.query_terms(query)))
    edges = [edge for span in spans for edge in span]

    assert edges == sorted(set(edges))
    assert all(0 <= edge <= len(text) + 1 + len(query) for edge in edges)


@examples(200)
@given(texts, formats)
def test_the_quick_count_of_breaks_is_never_too_low(text, format):
    assert len(split_sections(text, format)) <= count_breaks(text, format) + 1


@examples(60)
@given(texts, long_texts, formats)
def test_passages_are_slices_in_order_that_fit_the_model_and_lose_nothing(title, text, format):
    embedder, sections = get_embedder(), split_sections(text, format)
    passages = cut_passages(title, text, format, embedder)
    if not sections:
        assert [passage.text for passage in passages] == [title.strip()]
        return

    end = 0
    for passage in passages:
        assert end <= passage.start and 0 < len(passage.text) <= MAX_CHUNK_CHARS
        end = passage.start + len(passage.text)
        assert text[passage.start : end] == passage.text
    embedded = [text_to_embed(passage.lead, passage.text, embedder) for passage in passages]
    assert max(embedder.count_tokens(embedded)) <= embedder.max_tokens
    # Only a heading's own line may be missing, and plain text has none.
    whole = text if format == "text" else "".join(text[one.start : one.end] for one in sections)
    assert "".join("".join(passage.text for passage in passages).split()) == "".join(whole.split())
