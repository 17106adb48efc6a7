from django.db import models


class JobRecord(models.Model):
    """A background job's last run, and its totals over all runs."""

    name = models.CharField(max_length=100, unique=True)
    finished_at = models.DateTimeField("last run", null=True)
    seconds = models.FloatField(default=0)
    counts = models.JSONField("last counts", default=dict)
    error = models.TextField(blank=True, help_text="Why the last run failed, if it did.")
    runs = models.BigIntegerField(default=0)
    totals = models.JSONField(default=dict)

    class Meta:
        verbose_name = "job run"
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name
