"""Lets a bulk write share a threaded web worker with searches.

A thread that wants the interpreter from a busy one waits 5 ms for it, and a search wants it back after every
statement and array operation. So a write stops often, and rests while the other threads have work to do.
"""

import threading
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")
TURN_SECONDS = 0.002
# A write keeps a third of the interpreter, however many searches there are.
REST_SECONDS = 0.004
# Less processor time than this in a turn is the clocks' own jitter.
_BUSY_SECONDS = 0.00003


class _Turn(threading.local):
    ends_at = 0.0
    used_by_others = 0.0


_turn = _Turn()


def give_way() -> None:
    """Call this between the small steps of long work in Python."""
    if time.monotonic() < _turn.ends_at:
        return
    if threading.active_count() > 1:
        # A thread that is waiting for the interpreter takes it here, and so shows itself.
        time.sleep(0)
        used = time.process_time() - time.thread_time()
        if used - _turn.used_by_others > _BUSY_SECONDS and _turn.ends_at:
            time.sleep(REST_SECONDS)
        _turn.used_by_others = used
    _turn.ends_at = time.monotonic() + TURN_SECONDS


def paced(items: Iterable[Item]) -> Iterator[Item]:
    for item in items:
        give_way()
        yield item
