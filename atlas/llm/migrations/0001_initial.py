from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Prompt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
                (
                    "custom_text",
                    models.TextField(
                        blank=True,
                        help_text="Instructions only: Atlas adds the user's text as quoted data, and the reply's format. Empty the box to follow the default again.",
                        verbose_name="text",
                    ),
                ),
                ("updated_at", models.DateTimeField(auto_now=True)),
            ],
            options={
                "ordering": ("name",),
            },
        ),
        migrations.CreateModel(
            name="CachedReply",
            fields=[
                ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("kind", models.CharField(max_length=40)),
                ("value", models.JSONField()),
                (
                    "user",
                    models.TextField(blank=True, help_text="The end user whose request caused the entry."),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("expires_at", models.DateTimeField(db_index=True)),
            ],
            options={
                "verbose_name_plural": "cached replies",
                "indexes": [
                    models.Index(
                        condition=models.Q(("user", ""), _negated=True),
                        fields=["user"],
                        name="llm_reply_user",
                    )
                ],
            },
        ),
    ]
