from django.contrib.postgres.fields import ArrayField
from django.db import models
from rest_framework_api_key.models import AbstractAPIKey


class Scope(models.TextChoices):
    READ = "read", "read: queries, documents and feedback"
    WRITE = "write", "write: change documents and collections"
    ADMIN = "admin", "admin: events, analytics, erasure, the cache and metrics"


class ApiKey(AbstractAPIKey):
    # The library's own primary key contains the hash, which would then show in admin URLs and logs.
    id = models.BigAutoField(primary_key=True)  # type: ignore[assignment]
    hashed_key = models.CharField(max_length=150, unique=True, editable=False)
    scopes = ArrayField(models.CharField(max_length=16, choices=Scope.choices))
    # Kept apart from the grants, so that deleting a key's last collection never widens the key.
    all_collections = models.BooleanField(default=True, help_text="Off: only the collections granted below.")
    filters = models.JSONField(
        default=dict, blank=True, help_text='Added to every read, such as {"tenant": "north"}.'
    )
    rate_limit = models.PositiveIntegerField(
        null=True, blank=True, help_text="Requests a minute. Empty: the server's default. 0: no limit."
    )

    class Meta(AbstractAPIKey.Meta):
        abstract = False

    @property
    def is_restricted(self) -> bool:
        return not self.all_collections or bool(self.filters)
