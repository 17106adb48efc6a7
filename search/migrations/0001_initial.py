import django.contrib.postgres.indexes
import django.core.validators
import django.db.models.deletion
import django.db.models.functions.datetime
import pgvector.django.halfvec
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("atlas", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Collection",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        max_length=64,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9][A-Za-z0-9_.-]*\\Z",
                                "Use letters, digits, '_', '.' and '-', starting with a letter or a digit.",
                            )
                        ],
                    ),
                ),
                ("description", models.TextField(blank=True, max_length=2000)),
                (
                    "embedding_model",
                    models.CharField(
                        default="fast",
                        help_text="fast, quality, multilingual, or a sentence-transformers model's name or folder. Changing it re-embeds the collection; keyword search carries on meanwhile.",
                        max_length=512,
                    ),
                ),
                (
                    "language",
                    models.CharField(
                        default="en",
                        help_text="Chooses stems and stop words, such as en, de or zh.",
                        max_length=32,
                    ),
                ),
                (
                    "search_method",
                    models.CharField(
                        choices=[
                            ("auto", "auto"),
                            ("bm25_only", "bm25_only"),
                            ("dense_only", "dense_only"),
                            ("hybrid", "hybrid"),
                            ("hybrid_keyword_bias", "hybrid_keyword_bias"),
                            ("hybrid_semantic_bias", "hybrid_semantic_bias"),
                        ],
                        default="auto",
                        max_length=32,
                    ),
                ),
                (
                    "similarity_mode",
                    models.CharField(
                        choices=[
                            ("calibrated", "Calibrated: meaning and matching words"),
                            ("cosine", "Plain cosine"),
                        ],
                        default="calibrated",
                        max_length=16,
                    ),
                ),
                (
                    "min_similarity_score",
                    models.FloatField(
                        default=70,
                        help_text="0 turns thresholds off.",
                        validators=[
                            django.core.validators.MinValueValidator(0.0),
                            django.core.validators.MaxValueValidator(100.0),
                        ],
                        verbose_name="minimum similarity",
                    ),
                ),
                (
                    "compromise_enabled",
                    models.BooleanField(
                        default=True,
                        help_text="When nothing reaches the minimum, lower it step by step.",
                        verbose_name="compromise mode",
                    ),
                ),
                (
                    "reduction_step",
                    models.FloatField(
                        default=5,
                        validators=[
                            django.core.validators.MinValueValidator(0.5),
                            django.core.validators.MaxValueValidator(100.0),
                        ],
                    ),
                ),
                (
                    "min_threshold",
                    models.FloatField(
                        default=30,
                        validators=[
                            django.core.validators.MinValueValidator(0.0),
                            django.core.validators.MaxValueValidator(100.0),
                        ],
                        verbose_name="lowest threshold",
                    ),
                ),
                (
                    "max_results",
                    models.PositiveSmallIntegerField(
                        default=3,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(200),
                        ],
                        verbose_name="most compromise results",
                    ),
                ),
                ("calibration", models.JSONField(default=dict, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="IndexState",
            fields=[
                (
                    "collection",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="state",
                        serialize=False,
                        to="search.collection",
                    ),
                ),
                ("revision", models.BigIntegerField(default=0)),
                ("document_count", models.BigIntegerField(default=0)),
                ("chunk_count", models.BigIntegerField(default=0)),
                ("total_length", models.BigIntegerField(default=0)),
                ("vector_count", models.BigIntegerField(default=0)),
                ("next_ordinal", models.IntegerField(default=0)),
                ("generation", models.IntegerField(default=1)),
                ("dimensions", models.IntegerField()),
                ("has_hnsw", models.BooleanField(default=False)),
                ("analyzer_version", models.SmallIntegerField()),
                ("block_format", models.SmallIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="ChunkVector",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "collection", "ordinal", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("ordinal", models.IntegerField()),
                ("generation", models.IntegerField()),
                ("embedding", pgvector.django.halfvec.HalfVectorField()),
                (
                    "collection",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="search.collection",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Document",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("external_id", models.CharField(max_length=512, verbose_name="id")),
                ("title", models.TextField(blank=True)),
                ("text", models.TextField(blank=True)),
                ("format", models.CharField(default="text", max_length=16)),
                ("url", models.TextField(blank=True, verbose_name="URL")),
                ("metadata", models.JSONField(blank=True, default=dict)),
                ("content_hash", models.CharField(editable=False, max_length=32)),
                ("sync_id", models.CharField(blank=True, max_length=256)),
                ("generation", models.IntegerField(editable=False)),
                (
                    "created_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(), editable=False
                    ),
                ),
                (
                    "updated_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(), editable=False
                    ),
                ),
                (
                    "collection",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="documents",
                        to="search.collection",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Chunk",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("ordinal", models.IntegerField()),
                ("position", models.IntegerField(help_text="Its place in the document, from 0.")),
                ("start", models.IntegerField(help_text="Where its text starts in the document's text.")),
                ("text", models.TextField()),
                ("headings", models.JSONField(default=list)),
                ("page", models.IntegerField(null=True)),
                ("lead", models.TextField(blank=True)),
                ("terms", models.TextField()),
                ("length", models.IntegerField()),
                (
                    "collection",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="search.collection",
                    ),
                ),
                (
                    "document",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="chunks",
                        to="search.document",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="FreeOrdinal",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "collection", "ordinal", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("ordinal", models.IntegerField()),
                (
                    "collection",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="search.collection",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Grant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "collection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="grants",
                        to="search.collection",
                    ),
                ),
                (
                    "key",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="grants", to="atlas.apikey"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PostingBlock",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "collection",
                        "term",
                        "block",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("term", models.TextField(db_collation="C")),
                ("block", models.IntegerField()),
                ("entries", models.BinaryField()),
                (
                    "collection",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="search.collection",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="PendingChunk",
            fields=[
                (
                    "chunk",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="pending",
                        serialize=False,
                        to="search.chunk",
                    ),
                ),
                ("needs_vector", models.BooleanField(db_default=True)),
                ("attempts", models.SmallIntegerField(db_default=0)),
                ("not_before", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("error", models.TextField(db_default="")),
                (
                    "collection",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="search.collection",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="document",
            index=django.contrib.postgres.indexes.GinIndex(fields=["metadata"], name="document_metadata"),
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(fields=["collection", "id"], name="document_listing"),
        ),
        migrations.AddConstraint(
            model_name="document",
            constraint=models.UniqueConstraint(fields=("collection", "external_id"), name="document_id_once"),
        ),
        migrations.AddConstraint(
            model_name="chunk",
            constraint=models.UniqueConstraint(fields=("collection", "ordinal"), name="chunk_ordinal_once"),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=models.UniqueConstraint(fields=("key", "collection"), name="grant_once"),
        ),
        migrations.AddIndex(
            model_name="pendingchunk",
            index=models.Index(fields=["collection", "chunk"], name="pending_in_order"),
        ),
        # Blocks and vectors are read whole on every search, so they stay uncompressed and in their rows.
        migrations.RunSQL(
            [
                "ALTER TABLE search_postingblock ALTER entries SET STORAGE EXTERNAL",
                "ALTER TABLE search_postingblock SET (toast_tuple_target = 8160, fillfactor = 70)",
                "ALTER TABLE search_chunkvector ALTER embedding SET STORAGE PLAIN",
                "ALTER TABLE search_indexstate SET (fillfactor = 10)",
            ],
            migrations.RunSQL.noop,
        ),
    ]
