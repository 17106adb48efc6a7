"""The cleanup jobs as Celery tasks. Schedules store these names."""

from atlas.celery import app
from decisions.jobs import cleanup

remove_expired_results = app.task(cleanup.remove_expired_results, name="decisions.remove_expired_results")
remove_expired_llm_replies = app.task(
    cleanup.remove_expired_llm_replies, name="decisions.remove_expired_llm_replies"
)
trim_caches = app.task(cleanup.trim_caches, name="decisions.trim_caches")
requeue_pending_chunks = app.task(cleanup.requeue_pending_chunks, name="decisions.requeue_pending_chunks")
