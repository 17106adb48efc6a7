import django.contrib.postgres.fields
import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Proposal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "target",
                    models.CharField(
                        choices=[
                            ("pattern", "Pattern"),
                            ("mode", "Mode"),
                            ("collection", "Collection"),
                            ("classifier", "Classifier"),
                        ],
                        max_length=16,
                    ),
                ),
                ("target_id", models.BigIntegerField(default=0)),
                ("name", models.TextField()),
                ("before", models.JSONField()),
                ("after", models.JSONField()),
                ("evidence", models.JSONField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("applied", "Applied"),
                            ("dismissed", "Dismissed"),
                            ("outdated", "Outdated"),
                        ],
                        default="open",
                        max_length=16,
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
                "default_permissions": ("view", "change"),
            },
        ),
        migrations.CreateModel(
            name="TuningSettings",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "apply_automatically",
                    models.BooleanField(
                        default=False,
                        help_text="Let the nightly job apply a proposal whose gain is unlikely to be chance. It can be reverted like any other change.",
                    ),
                ),
                (
                    "missed_search_cost",
                    models.FloatField(
                        default=3,
                        help_text="How many needless searches one missed search is worth. Proposals lower this weighted error.",
                        validators=[
                            django.core.validators.MinValueValidator(0.1),
                            django.core.validators.MaxValueValidator(100.0),
                        ],
                    ),
                ),
                (
                    "adapt_to_users",
                    models.BooleanField(
                        default=False,
                        help_text="Let an end user's own feedback shift that user's decision threshold.",
                    ),
                ),
                (
                    "max_user_shift",
                    models.FloatField(
                        default=0.1,
                        help_text="Up to 0.2, in either direction.",
                        validators=[
                            django.core.validators.MinValueValidator(0.0),
                            django.core.validators.MaxValueValidator(0.2),
                        ],
                        verbose_name="largest shift for a user",
                    ),
                ),
            ],
            options={
                "verbose_name": "tuning settings",
                "verbose_name_plural": "tuning settings",
                "default_permissions": ("view", "change"),
            },
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(auto_now_add=True, verbose_name="time")),
                (
                    "target",
                    models.CharField(
                        choices=[
                            ("pattern", "Pattern"),
                            ("mode", "Mode"),
                            ("collection", "Collection"),
                            ("classifier", "Classifier"),
                        ],
                        max_length=16,
                    ),
                ),
                ("target_id", models.BigIntegerField()),
                ("name", models.TextField()),
                ("before", models.JSONField(null=True)),
                ("after", models.JSONField(null=True)),
                ("author", models.TextField(blank=True)),
                ("note", models.TextField(blank=True)),
            ],
            options={
                "ordering": ["-id"],
                "default_permissions": ("view",),
                "indexes": [models.Index(fields=["target", "target_id"], name="change_target")],
            },
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("collection_id", models.BigIntegerField(default=0)),
                ("key_id", models.BigIntegerField(default=0)),
                ("key_limits", models.CharField(blank=True, max_length=32)),
                ("is_demo", models.BooleanField(default=False, verbose_name="demo")),
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="time")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("search", "Search"),
                            ("decide", "Decide"),
                            ("retrieve", "Retrieve"),
                            ("chat", "Chat"),
                        ],
                        max_length=16,
                    ),
                ),
                ("channel", models.CharField(max_length=16)),
                ("request_id", models.CharField(blank=True, max_length=128)),
                ("collection", models.CharField(blank=True, max_length=64)),
                ("key_name", models.TextField(blank=True, verbose_name="key")),
                ("user", models.TextField(blank=True)),
                ("conversation_id", models.TextField(blank=True)),
                ("outcome", models.CharField(blank=True, max_length=16)),
                ("should_search", models.BooleanField(null=True)),
                ("decision_confidence", models.FloatField(null=True)),
                ("gap_key", models.BigIntegerField(null=True)),
                ("is_labelled", models.BooleanField(db_default=False)),
                ("search_was_needed", models.BooleanField(null=True)),
                (
                    "label_pool",
                    models.CharField(
                        choices=[
                            ("random_sample", "Random sample"),
                            ("targeted_review", "Targeted review"),
                            ("feedback", "Callers' feedback"),
                        ],
                        db_default="",
                        max_length=16,
                    ),
                ),
                ("helpful", models.BooleanField(null=True)),
                ("cache_was_wrong", models.BooleanField(null=True)),
                (
                    "facts",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                ("prompt", models.TextField(blank=True)),
                ("query", models.TextField(blank=True)),
                ("timings", models.JSONField(default=dict)),
                ("detail", models.JSONField(default=dict)),
            ],
            options={
                "permissions": [("use_playground", "Can run searches in the playground")],
                "default_permissions": ("view", "delete"),
                "indexes": [
                    models.Index(fields=["at"], name="event_time"),
                    models.Index(
                        condition=models.Q(("user", ""), _negated=True),
                        fields=["user", "at"],
                        name="event_user",
                    ),
                    models.Index(
                        condition=models.Q(("conversation_id", ""), _negated=True),
                        fields=["conversation_id", "at"],
                        name="event_conversation",
                    ),
                    models.Index(
                        condition=models.Q(("is_labelled", True)), fields=["at"], name="event_labelled"
                    ),
                    models.Index(
                        condition=models.Q(("is_labelled", True)),
                        fields=["user", "at"],
                        name="event_user_labelled",
                    ),
                    models.Index(
                        condition=models.Q(("gap_key__isnull", False)),
                        fields=["at"],
                        include=("gap_key", "collection_id", "key_id", "outcome"),
                        name="event_gap_time",
                    ),
                    models.Index(
                        condition=models.Q(("gap_key__isnull", False)), fields=["gap_key"], name="event_gap"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="GapWording",
            fields=[
                ("gap_key", models.BigIntegerField(primary_key=True, serialize=False)),
                ("collection_id", models.BigIntegerField()),
                ("group", models.BigIntegerField(db_index=True)),
                ("model", models.TextField()),
                ("vector", models.BinaryField(null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "default_permissions": (),
                "indexes": [
                    models.Index(
                        condition=models.Q(("vector__isnull", False)),
                        fields=["collection_id", "created_at"],
                        name="gap_leaders",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("collection_id", models.BigIntegerField(default=0)),
                ("key_id", models.BigIntegerField(default=0)),
                ("key_limits", models.CharField(blank=True, max_length=32)),
                ("is_demo", models.BooleanField(default=False, verbose_name="demo")),
                (
                    "span",
                    models.CharField(
                        choices=[("pending", "Pending"), ("hour", "Hour"), ("day", "Day")], max_length=8
                    ),
                ),
                ("start", models.DateTimeField()),
                ("counts", models.JSONField(default=dict)),
                ("latency", models.JSONField(default=dict)),
            ],
            options={
                "default_permissions": (),
                "indexes": [models.Index(fields=["span", "start"], name="tally_time")],
            },
        ),
        migrations.CreateModel(
            name="Label",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("feedback", "Caller's feedback"),
                            ("sample", "Random sample"),
                            ("uncertain", "Uncertain queue"),
                            ("suspicious", "Suspicious queue"),
                            ("manual", "Chosen in the admin"),
                        ],
                        max_length=16,
                    ),
                ),
                ("search_was_needed", models.BooleanField(null=True)),
                ("helpful", models.BooleanField(null=True)),
                ("cache_was_wrong", models.BooleanField(null=True)),
                (
                    "relevant_document_ids",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                ("comment", models.TextField(blank=True)),
                ("author", models.TextField(blank=True)),
                ("at", models.DateTimeField(auto_now=True, verbose_name="time")),
                (
                    "event",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="labels",
                        to="analytics.event",
                    ),
                ),
            ],
            options={
                "default_permissions": ("add",),
                "constraints": [models.UniqueConstraint(fields=("event", "source"), name="label_once")],
            },
        ),
    ]
