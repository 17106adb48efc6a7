import django.core.validators
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("search", "0002_graph_and_curation"),
    ]

    operations = [
        migrations.CreateModel(
            name="ClassifierWeights",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("weights", models.JSONField(editable=False)),
                ("is_active", models.BooleanField(default=True, verbose_name="active")),
                ("note", models.CharField(blank=True, max_length=200)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "verbose_name": "refitted classifier",
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="InstalledDefault",
            fields=[
                ("key", models.TextField(primary_key=True, serialize=False)),
            ],
        ),
        migrations.CreateModel(
            name="Mode",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=20, unique=True)),
                (
                    "elaboration_threshold",
                    models.FloatField(
                        help_text="After an elaboration or clarification match, skip the search while the need for new information (0 to 1) is at or under this. Higher skips more.",
                        validators=[
                            django.core.validators.MinValueValidator(0.0),
                            django.core.validators.MaxValueValidator(1.0),
                        ],
                    ),
                ),
                (
                    "referential_threshold",
                    models.FloatField(
                        help_text="The same, after a referential or continuation match.",
                        validators=[
                            django.core.validators.MinValueValidator(0.0),
                            django.core.validators.MaxValueValidator(1.0),
                        ],
                    ),
                ),
                (
                    "history_weight",
                    models.FloatField(
                        help_text="How far an answer already in the conversation lowers the need.",
                        validators=[
                            django.core.validators.MinValueValidator(0.0),
                            django.core.validators.MaxValueValidator(1.0),
                        ],
                    ),
                ),
                (
                    "ai_threshold",
                    models.FloatField(
                        help_text="Ask the LLM when local confidence is below this. 0 never asks it.",
                        validators=[
                            django.core.validators.MinValueValidator(0.0),
                            django.core.validators.MaxValueValidator(1.0),
                        ],
                        verbose_name="AI threshold",
                    ),
                ),
                (
                    "search_threshold",
                    models.FloatField(
                        default=0.5,
                        help_text="The threshold for every other turn. Higher skips more.",
                        validators=[
                            django.core.validators.MinValueValidator(0.0),
                            django.core.validators.MaxValueValidator(1.0),
                        ],
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Pattern",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "text",
                    models.CharField(
                        help_text="Matched as whole words, in any letter case.",
                        max_length=500,
                        verbose_name="phrase or expression",
                    ),
                ),
                (
                    "is_regex",
                    models.BooleanField(
                        default=False,
                        help_text="RE2 syntax, which cannot hang. It matches anywhere: write \\b for a word boundary.",
                        verbose_name="regular expression",
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("elaboration", "Elaboration"),
                            ("clarification", "Clarification"),
                            ("referential", "Referential"),
                            ("continuation", "Continuation"),
                            ("small_talk", "Small talk"),
                            ("rework", "Rework"),
                            ("recency", "Recency"),
                            ("always_search", "Always search"),
                            ("never_search", "Never search"),
                        ],
                        help_text="Always search and never search decide outright. Recency is evidence for a search, and the other kinds are evidence against one.",
                        max_length=20,
                    ),
                ),
                (
                    "weight",
                    models.FloatField(
                        default=1.0,
                        help_text="0 to 1. From 0.8, a match can settle a turn without the classifier. Between an always and a never rule, the heavier wins.",
                        validators=[
                            django.core.validators.MinValueValidator(0.0),
                            django.core.validators.MaxValueValidator(1.0),
                        ],
                    ),
                ),
                ("enabled", models.BooleanField(default=True)),
                ("note", models.CharField(blank=True, max_length=200)),
                ("updated_at", models.DateTimeField(auto_now=True)),
                (
                    "collection",
                    models.ForeignKey(
                        blank=True,
                        help_text="Apply only to requests that name this collection. Empty means all requests.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="patterns",
                        to="search.collection",
                    ),
                ),
            ],
            options={
                "ordering": ["kind", "text"],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("kind", "text", "is_regex", "collection"),
                        name="pattern_is_distinct",
                        nulls_distinct=False,
                        violation_error_message="This pattern exists already.",
                    )
                ],
            },
        ),
    ]
