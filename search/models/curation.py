"""What operators add to steer and test a collection's searches."""

from django.contrib.postgres.fields import ArrayField
from django.db import models

from search.models.collections import Collection
from search.models.documents import MAX_ID_LENGTH


class SynonymSet(models.Model):
    collection = models.ForeignKey(Collection, models.CASCADE, related_name="synonym_sets")
    phrases = ArrayField(
        models.CharField(max_length=200),
        help_text="Words or phrases that mean the same, separated by commas: PTO, annual leave, holiday.",
    )

    def __str__(self) -> str:
        return ", ".join(self.phrases)


class Pin(models.Model):
    """Puts a document first for a question, and for rewordings that use the same content words."""

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="pins")
    question = models.CharField(max_length=2000)
    # By the caller's id, so that a pin outlasts deleting the document and loading it again.
    document_id = models.CharField("document id", max_length=MAX_ID_LENGTH)
    user = models.CharField(
        max_length=256, blank=True, editable=False, help_text="The end user who asked it."
    )

    def __str__(self) -> str:
        return self.question


class SavedQuestion(models.Model):
    """A test question that `atlas eval` and previews run."""

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="saved_questions")
    question = models.CharField(max_length=2000)
    expected_ids = ArrayField(
        models.CharField(max_length=MAX_ID_LENGTH),
        verbose_name="expected document ids",
        help_text="Separated by commas.",
    )
    user = models.CharField(
        max_length=256, blank=True, editable=False, help_text="The end user who asked it."
    )

    class Meta:
        verbose_name = "test question"

    def __str__(self) -> str:
        return self.question
