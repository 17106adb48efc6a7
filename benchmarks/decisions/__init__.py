"""Fits and measures the decision to search, on labelled turns. See docs/decision-quality.md."""

from benchmarks.starting import set_up_django

set_up_django()
