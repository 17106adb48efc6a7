"""Scores passages against a query with a cross-encoder."""

from collections.abc import Sequence

from atlas.inference.backends import Floats
from atlas.inference.loading import LoadedModel, load_model, resolve_folder
from atlas.inference.once import OncePerProcess


class Reranker:
    """One cross-encoder. Safe to share between threads."""

    def __init__(self, model: LoadedModel) -> None:
        self._backend = model.backend
        self.name = model.manifest.name
        self.backend = model.manifest.backend

    def score(self, query: str, passages: Sequence[str]) -> Floats:
        """Return one logit for each passage; higher is more relevant."""
        return self._backend.score(query, passages)


_rerankers = OncePerProcess(lambda name: Reranker(load_model("reranker", name)))


def get_reranker(name: str) -> Reranker:
    """Load a hub model or folder, or raise `ModelUnavailable` with the cause."""
    return _rerankers(resolve_folder(name))
