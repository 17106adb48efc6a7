"""What `atlas doctor` says about the web search providers."""

from collections.abc import Iterator

from atlas.runtime.doctor import Finding
from atlas.runtime.doctor.checks import without_tables
from atlas.text import count_of
from decisions.web.providers import configured_providers
from decisions.web.service import ask_providers

TEST_QUERY = "weather"


@without_tables
def check_providers() -> Iterator[Finding]:
    names = ", ".join(provider.name for provider in configured_providers())
    if not names:
        advice = "To search the web too, set ATLAS_SEARXNG_URL, ATLAS_BRAVE_API_KEY or ATLAS_TAVILY_API_KEY."
        yield Finding("providers", "ok", "No web search provider is set up.", advice)
        return
    pages, notices = ask_providers(TEST_QUERY)
    for notice in notices:
        is_down = notice["code"] == "web_provider_failed"
        advice = "Check its settings and the network. Until then replies carry a warning."
        yield Finding("providers", "error" if is_down else "warning", notice["message"], advice)
    if not notices:
        yield Finding(
            "providers", "ok" if pages else "warning", f"{names} found {count_of(len(pages), 'page')}."
        )
