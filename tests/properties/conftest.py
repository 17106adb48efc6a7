"""By default each property gets the same few examples. `FUZZ=50` gives fifty times as many, and new ones."""

import os

from hypothesis import HealthCheck, settings

FUZZ = int(os.environ.get("FUZZ", 0))


def examples(count):
    return settings(
        max_examples=count * (FUZZ or 1),
        derandomize=not FUZZ,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        print_blob=True,
    )
