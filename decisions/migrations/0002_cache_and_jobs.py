import django.core.validators
import django.db.models.deletion
import django.db.models.functions.datetime
import pgvector.django.halfvec
import pgvector.django.indexes
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("decisions", "0001_initial"),
        ("search", "0002_graph_and_curation"),
    ]

    operations = [
        migrations.CreateModel(
            name="CacheClaim",
            fields=[
                ("key", models.UUIDField(primary_key=True, serialize=False)),
                ("expires_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="CacheEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("audience", models.CharField(blank=True, max_length=40)),
                ("key", models.UUIDField(unique=True)),
                (
                    "revision",
                    models.BigIntegerField(help_text="The collection's revision when it was searched."),
                ),
                ("namespace", models.TextField(blank=True)),
                ("query", models.TextField()),
                (
                    "user",
                    models.TextField(blank=True, help_text="The end user whose request caused the entry."),
                ),
                ("reply_id", models.UUIDField(help_text="The reply that stored it.")),
                ("used_web", models.BooleanField(verbose_name="web")),
                ("result_count", models.PositiveIntegerField(verbose_name="results")),
                (
                    "search_ms",
                    models.FloatField(help_text="What the search took, and so what each hit saves."),
                ),
                ("payload", models.TextField()),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("expires_at", models.DateTimeField(db_index=True)),
                ("hits", models.BigIntegerField(db_default=0)),
                ("last_used_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "collection",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="search.collection",
                    ),
                ),
            ],
            options={
                "verbose_name": "cached search",
                "verbose_name_plural": "cached searches",
            },
        ),
        migrations.CreateModel(
            name="CacheSettings",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "enabled",
                    models.BooleanField(
                        default=True, help_text="Off: every request behaves as cache_mode 'off'."
                    ),
                ),
                (
                    "candidate_cosine",
                    models.FloatField(
                        default=0.7,
                        help_text="How close an earlier question must be before the verifier looks at it.",
                        validators=[
                            django.core.validators.MinValueValidator(0.0),
                            django.core.validators.MaxValueValidator(1.0),
                        ],
                    ),
                ),
                (
                    "collection_lifetime",
                    models.PositiveIntegerField(
                        default=86400,
                        help_text="Seconds. Any change to the collection ends its entries sooner.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(31622400),
                        ],
                    ),
                ),
                (
                    "web_lifetime",
                    models.PositiveIntegerField(
                        default=3600,
                        help_text="Seconds, for searches that went to the web.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(31622400),
                        ],
                    ),
                ),
                (
                    "present_lifetime",
                    models.PositiveIntegerField(
                        default=300,
                        help_text="Seconds, for questions about today, the latest, prices and the like.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(31622400),
                        ],
                        verbose_name="lifetime for the present",
                    ),
                ),
                (
                    "max_entries",
                    models.PositiveIntegerField(
                        default=100000,
                        help_text="Past this, cleanup drops the least recently used. It caps LLM replies too.",
                        verbose_name="most entries",
                    ),
                ),
            ],
            options={
                "verbose_name": "cache settings",
                "verbose_name_plural": "cache settings",
            },
        ),
        migrations.CreateModel(
            name="JobRecord",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
                ("finished_at", models.DateTimeField(null=True, verbose_name="last run")),
                ("seconds", models.FloatField(default=0)),
                ("counts", models.JSONField(default=dict, verbose_name="last counts")),
                ("error", models.TextField(blank=True, help_text="Why the last run failed, if it did.")),
                ("runs", models.BigIntegerField(default=0)),
                ("totals", models.JSONField(default=dict)),
            ],
            options={
                "verbose_name": "job run",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="CacheCounter",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("audience", models.CharField(blank=True, max_length=40)),
                ("wording_hits", models.BigIntegerField(db_default=0)),
                ("semantic_hits", models.BigIntegerField(db_default=0)),
                ("misses", models.BigIntegerField(db_default=0)),
                ("saved_ms", models.FloatField(db_default=0)),
                (
                    "collection",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="search.collection",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("collection", "audience"), name="cache_counter_once", nulls_distinct=False
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="CacheVector",
            fields=[
                (
                    "entry",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="decisions.cacheentry",
                    ),
                ),
                ("scope", models.UUIDField()),
                ("embedding", pgvector.django.halfvec.HalfVectorField(dimensions=384)),
                ("is_costly", models.BooleanField()),
                ("is_indexed", models.BooleanField()),
            ],
            options={
                "indexes": [
                    models.Index(fields=["scope", "entry"], name="cache_vector_scope"),
                    pgvector.django.indexes.HnswIndex(
                        condition=models.Q(("is_indexed", True)),
                        fields=["embedding"],
                        name="cache_vector_hnsw",
                        opclasses=["halfvec_ip_ops"],
                    ),
                ],
            },
        ),
        migrations.AddIndex(
            model_name="cacheentry",
            index=models.Index(
                condition=models.Q(("user", ""), _negated=True), fields=["user"], name="cache_entry_user"
            ),
        ),
        migrations.RunSQL(
            # Batched deletions bypass Django's cascades. The free space keeps a hit's update on its page.
            "ALTER TABLE decisions_cachevector ADD CONSTRAINT cache_vector_entry FOREIGN KEY (entry_id) "
            "REFERENCES decisions_cacheentry ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED; "
            "ALTER TABLE decisions_cacheentry SET (fillfactor = 80)",
            "ALTER TABLE decisions_cachevector DROP CONSTRAINT cache_vector_entry",
        ),
    ]
