from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("search", "0002_graph_and_curation"),
    ]

    operations = [
        migrations.AddField(
            model_name="collection",
            name="query_classifier",
            field=models.CharField(
                choices=[("heuristic", "Heuristic"), ("llm", "The LLM, where one is configured")],
                default="heuristic",
                help_text="What tells the type of a query for the auto method.",
                max_length=16,
            ),
        ),
    ]
