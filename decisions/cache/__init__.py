"""The search cache. `get_stats` is public; the rest of this package is not."""

from decisions.cache.upkeep import get_stats

__all__ = ["get_stats"]
