"""Fits the classifier, from nothing or as a correction to existing weights."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse, special

from decisions.classifier.model import Classifier, Features, wording_scale

# A word must be this common to get a weight, which also keeps one user's rare words out of the file.
MIN_WORD_COUNT = 4
# Left free, these take whatever sign a data set's quirks suggest, and an operator's new pattern could backfire.
NEVER_LOWER_THE_NEED = frozenset({"rule_need", "pattern:recency", "new_terms", "has_error"})
NEVER_RAISE_THE_NEED = frozenset(
    {"context_richness", "information_coverage", "document_overlap", "has_history"}
    | {f"pattern:{kind}" for kind in ("elaboration", "clarification", "continuation", "small_talk", "rework")}
)


@dataclass(frozen=True, slots=True)
class Example:
    features: Features
    should_search: bool
    weight: float = 1.0


def fit_classifier(
    examples: Sequence[Example],
    *,
    prior: Classifier | None = None,
    penalty: float = 1.0,
    vocabulary: frozenset[str] | None = None,
) -> Classifier:
    """Minimise the weighted log loss plus `penalty` / 2 times the squared distance from `prior`.

    With a prior, a few labels move the weights a little and many move them far. `vocabulary` limits
    the words that may get a weight.
    """
    if not examples:
        raise ValueError("There are no examples to fit.")
    features = [example.features for example in examples]
    prior = prior or Classifier(0.0, np.zeros_like(features[0].embedding), {}, {})
    counts = Counter(gram for item in features for gram in item.wording)
    common = (gram for gram, count in counts.items() if count >= MIN_WORD_COUNT)
    grams = sorted(gram for gram in common if vocabulary is None or gram in vocabulary)
    names = sorted({name for item in features for name in item.signals})
    dense = np.array([[1.0, *(item.signals.get(name, 0.0) for name in names)] for item in features])
    dense = np.hstack([dense, np.array([item.embedding for item in features])])
    wording = _wording_matrix(features, grams)
    offsets = np.array([prior.logit(item) for item in features])
    labels = np.array([example.should_search for example in examples], dtype=float)
    weights = np.array([example.weight for example in examples])
    split = dense.shape[1]

    def loss_and_gradient(change: np.ndarray) -> tuple[float, np.ndarray]:
        logits = offsets + dense @ change[:split] + wording @ change[split:]
        loss = weights @ (np.logaddexp(0, logits) - labels * logits) + penalty / 2 * change @ change
        errors = weights * (special.expit(logits) - labels)
        return loss, np.concatenate([errors @ dense, wording.T @ errors]) + penalty * change

    start = np.zeros(split + len(grams))
    bounds: list[tuple[float | None, float | None]] = [(None, None)] * len(start)
    for column, name in enumerate(names, start=1):
        to_zero = -prior.signals.get(name, 0.0)
        bounds[column] = (
            to_zero if name in NEVER_LOWER_THE_NEED else None,
            to_zero if name in NEVER_RAISE_THE_NEED else None,
        )
    change = optimize.minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return Classifier(
        bias=prior.bias + float(change[0]),
        embedding=(prior.embedding + change[1 + len(names) : split]).astype(np.float32),
        wording=_added(dict(prior.wording), grams, change[split:]),
        signals=_added(dict(prior.signals), names, change[1 : 1 + len(names)]),
        name="fitted",
    )


def _wording_matrix(features: Sequence[Features], grams: list[str]) -> sparse.csr_array:
    columns = {gram: column for column, gram in enumerate(grams)}
    matrix = sparse.lil_array((len(features), len(grams)))
    for row, item in enumerate(features):
        matrix.rows[row] = sorted(columns[gram] for gram in item.wording if gram in columns)
        matrix.data[row] = [wording_scale(item)] * len(matrix.rows[row])
    return matrix.tocsr()


def _added(weights: dict[str, float], names: list[str], changes: np.ndarray) -> dict[str, float]:
    return weights | {name: weights.get(name, 0.0) + float(x) for name, x in zip(names, changes, strict=True)}
