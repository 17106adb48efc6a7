from typing import Any

from analytics.labels.saving import save_label
from analytics.models import Event, Label


def give_feedback(event: Event, author: str, **verdicts: Any) -> Label:
    return save_label(event, Label.Source.FEEDBACK, author=author, **verdicts)
