import os

from celery import Celery
from kombu.transport import TRANSPORT_ALIASES

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "atlas.settings")
TRANSPORT_ALIASES["pgmq"] = "atlas.runtime.broker:Transport"

app = Celery("atlas")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
# Without this, `shared_task` would use an unconfigured app in every thread but the first.
app.set_default()
