"""Benchmarks of the search cache. Each runs in a scratch database beside the configured one."""

from benchmarks.starting import set_up_django

set_up_django()
