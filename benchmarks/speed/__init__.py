"""Compares Atlas's speed with its peers' in one run. See docs/performance.md."""

from benchmarks.starting import set_up_django

# LanceDB would otherwise spend time on two deprecation warnings for each search.
set_up_django(LANCEDB_LOG="error")
