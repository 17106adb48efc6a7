import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("search", "0003_query_classifier"),
    ]

    operations = [
        migrations.CreateModel(
            name="SourceFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("file_id", models.CharField(max_length=512)),
                ("location", models.TextField(blank=True)),
                ("fingerprint", models.CharField(max_length=64)),
                ("document_count", models.IntegerField()),
                (
                    "collection",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="files",
                        to="search.collection",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="FileDocument",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "collection",
                        "document_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("document_id", models.CharField(max_length=512)),
                ("content_hash", models.CharField(max_length=32)),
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
                    "file",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="claims",
                        to="search.sourcefile",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="sourcefile",
            constraint=models.UniqueConstraint(fields=("collection", "file_id"), name="file_id_once"),
        ),
    ]
