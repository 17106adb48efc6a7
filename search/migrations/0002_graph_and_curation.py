import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("search", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Entity",
            fields=[
                ("id", models.TextField(primary_key=True, serialize=False)),
                ("key", models.TextField()),
                ("name", models.TextField()),
                ("chunks", models.IntegerField()),
                ("is_title", models.BooleanField(verbose_name="titles a document")),
            ],
            options={
                "verbose_name_plural": "entities",
                "managed": False,
            },
        ),
        migrations.AddField(
            model_name="indexstate",
            name="curation_revision",
            field=models.BigIntegerField(default=0),
        ),
        migrations.CreateModel(
            name="Pin",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("question", models.CharField(max_length=2000)),
                ("document_id", models.CharField(max_length=512, verbose_name="document id")),
                (
                    "user",
                    models.CharField(
                        blank=True, editable=False, help_text="The end user who asked it.", max_length=256
                    ),
                ),
                (
                    "collection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pins",
                        to="search.collection",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SavedQuestion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("question", models.CharField(max_length=2000)),
                (
                    "expected_ids",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=512),
                        help_text="Separated by commas.",
                        size=None,
                        verbose_name="expected document ids",
                    ),
                ),
                (
                    "user",
                    models.CharField(
                        blank=True, editable=False, help_text="The end user who asked it.", max_length=256
                    ),
                ),
                (
                    "collection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="saved_questions",
                        to="search.collection",
                    ),
                ),
            ],
            options={
                "verbose_name": "test question",
            },
        ),
        migrations.CreateModel(
            name="SynonymSet",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "phrases",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=200),
                        help_text="Words or phrases that mean the same, separated by commas: PTO, annual leave, holiday.",
                        size=None,
                    ),
                ),
                (
                    "collection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="synonym_sets",
                        to="search.collection",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="EntityName",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                (
                    "aliases",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=200),
                        blank=True,
                        default=list,
                        help_text="Separated by commas.",
                        size=None,
                    ),
                ),
                (
                    "collection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="entity_names",
                        to="search.collection",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("collection", "name"), name="entity_name_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="Mention",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "collection",
                        "key",
                        "is_title",
                        "ordinal",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("key", models.TextField(db_collation="C")),
                ("is_title", models.BooleanField()),
                ("ordinal", models.IntegerField()),
                ("name", models.TextField()),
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
                "indexes": [models.Index(fields=["collection", "ordinal"], name="mentions_by_chunk")],
            },
        ),
        migrations.CreateModel(
            name="Relation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.CharField(max_length=200)),
                (
                    "type",
                    models.CharField(help_text="Such as superseded_by, owns or part_of.", max_length=64),
                ),
                ("target", models.CharField(max_length=200)),
                ("source_key", models.TextField(db_collation="C", editable=False)),
                ("target_key", models.TextField(db_collation="C", editable=False)),
                ("ordinal", models.IntegerField(editable=False, null=True)),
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
                "indexes": [
                    models.Index(fields=["collection", "target_key"], name="relations_by_target"),
                    models.Index(fields=["collection", "ordinal"], name="relations_by_chunk"),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("collection", "source_key", "type", "target_key", "ordinal"),
                        name="relation_once",
                        nulls_distinct=False,
                    )
                ],
            },
        ),
        migrations.RunSQL(
            """
            CREATE VIEW search_entity AS
            SELECT collection_id || ':' || key AS id, collection_id, key, max(name COLLATE "C") AS name,
                count(DISTINCT ordinal)::int AS chunks, bool_or(is_title) AS is_title
            FROM search_mention GROUP BY collection_id, key
            """,
            "DROP VIEW search_entity",
        ),
    ]
