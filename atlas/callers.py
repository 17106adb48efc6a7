import uuid
from dataclasses import dataclass

from atlas.models import ApiKey


@dataclass(frozen=True, slots=True)
class Caller:
    """Who a request is for. With no key it comes from inside the project and is not restricted."""

    key: ApiKey | None = None
    user: str = ""
    conversation_id: str = ""
    channel: str = "python"


INTERNAL = Caller()


def new_reply_id() -> str:
    return str(uuid.uuid4())
