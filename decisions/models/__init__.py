from decisions.models.cache import CacheClaim, CacheCounter, CacheEntry, CacheSettings, CacheVector
from decisions.models.jobs import JobRecord
from decisions.models.tuning import ClassifierWeights, InstalledDefault, Mode, Pattern

__all__ = [
    "CacheClaim",
    "CacheCounter",
    "CacheEntry",
    "CacheSettings",
    "CacheVector",
    "ClassifierWeights",
    "InstalledDefault",
    "JobRecord",
    "Mode",
    "Pattern",
]
