from typing import Any

from celery import shared_task
from celery.signals import worker_ready
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from atlas.models import Marker, SignInAttempts
from atlas.sign_in import WINDOW


@shared_task
def heartbeat() -> None:
    """Leave proof that beat, the broker and a worker all work."""
    Marker.touch(Marker.WORKER)
    Marker.touch(Marker.SCHEDULE)


@shared_task
def ping() -> None:
    """Answer `atlas doctor`."""
    Marker.touch(Marker.WORKER)


@shared_task
def remove_expired_sign_ins() -> None:
    call_command("clearsessions")
    SignInAttempts.objects.filter(since__lt=timezone.now() - WINDOW).delete()


@worker_ready.connect
def announce_worker(**kwargs: Any) -> None:
    Marker.touch(Marker.WORKER)
    connection.close()
