import django.contrib.postgres.fields
from django.db import migrations, models
from pgvector.django import VectorExtension


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        VectorExtension(),
        migrations.CreateModel(
            name="ApiKey",
            fields=[
                ("prefix", models.CharField(editable=False, max_length=8, unique=True)),
                ("created", models.DateTimeField(auto_now_add=True, db_index=True)),
                (
                    "name",
                    models.CharField(
                        default=None,
                        help_text="A free-form name for the API key. Need not be unique. 50 characters max.",
                        max_length=50,
                    ),
                ),
                (
                    "revoked",
                    models.BooleanField(
                        blank=True,
                        default=False,
                        help_text="If the API key is revoked, clients cannot use it anymore. (This cannot be undone.)",
                    ),
                ),
                (
                    "expiry_date",
                    models.DateTimeField(
                        blank=True,
                        help_text="Once API key expires, clients cannot use it anymore.",
                        null=True,
                        verbose_name="Expires",
                    ),
                ),
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("hashed_key", models.CharField(editable=False, max_length=150, unique=True)),
                (
                    "scopes",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            choices=[
                                ("read", "read: queries, documents and feedback"),
                                ("write", "write: change documents and collections"),
                                ("admin", "admin: events, analytics, erasure, the cache and metrics"),
                            ],
                            max_length=16,
                        ),
                        size=None,
                    ),
                ),
                (
                    "all_collections",
                    models.BooleanField(default=True, help_text="Off: only the collections granted below."),
                ),
                (
                    "filters",
                    models.JSONField(
                        blank=True,
                        default=dict,
                        help_text='Added to every read, such as {"tenant": "north"}.',
                    ),
                ),
                (
                    "rate_limit",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Requests a minute. Empty: the server's default. 0: no limit.",
                        null=True,
                    ),
                ),
            ],
            options={
                "verbose_name": "API key",
                "verbose_name_plural": "API keys",
                "ordering": ("-created",),
                "abstract": False,
            },
        ),
        # Unlogged: counting a request then costs no disk write, and a crash only resets the minute.
        migrations.RunSQL(
            "CREATE UNLOGGED TABLE atlas_keyusage (key_id bigint PRIMARY KEY, minute bigint NOT NULL, requests integer NOT NULL) WITH (fillfactor = 10)",
            "DROP TABLE atlas_keyusage",
        ),
    ]
