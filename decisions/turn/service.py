from atlas.replies import Stopwatch
from decisions.turn.flow import run_turn
from decisions.turn.replies import RetrieveReply
from decisions.turn.request import TurnRequest
from decisions.turn.signals import announce


def retrieve(request: TurnRequest) -> RetrieveReply:
    """Run a turn up to its context, as a request of its own, which is announced for analytics."""
    retrieval = run_turn(request, Stopwatch())
    announce("retrieve", retrieval, retrieval.reply)
    return retrieval.reply
