from typing import Any

from django.db import migrations
from pgmq.install import get_embedded_install_sql


def install_pgmq(apps: Any, schema_editor: Any) -> None:
    """Install pgmq as plain SQL, which needs no extension and so works on a managed Postgres."""
    with schema_editor.connection.cursor() as cursor:
        cursor.execute("SELECT to_regclass('pgmq.meta') IS NULL")
        if cursor.fetchone()[0]:
            cursor.execute(get_embedded_install_sql())
        cursor.execute("SELECT pgmq.create('celery')")


class Migration(migrations.Migration):
    dependencies = [("atlas", "0002_runtime")]
    # Other programs may keep queues in the same schema, so going back leaves it there.
    operations = [migrations.RunPython(install_pgmq, migrations.RunPython.noop)]
