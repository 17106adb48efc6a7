from celery import shared_task

from analytics.events.retention import remove_expired
from analytics.figures.rollup import roll_up


@shared_task
def roll_up_events() -> None:
    roll_up()


@shared_task
def remove_expired_events() -> None:
    remove_expired()
