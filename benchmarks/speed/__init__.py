"""Compares Atlas's speed with its peers' in one run. See docs/performance.md."""

from benchmarks.starting import set_up_django

set_up_django()
