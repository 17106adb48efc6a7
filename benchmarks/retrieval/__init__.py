"""Fits and measures search quality on labelled sets in BEIR's layout. See docs/search-quality.md."""

from benchmarks.starting import set_up_django

# A slow machine must not change what self-correction gets to try.
set_up_django(ATLAS_CORRECTION_SECONDS="10")
