"""Benchmarks of the dashboard and of tuning. Each works in a database of its own, which it drops."""

from benchmarks.starting import set_up_django

set_up_django()
