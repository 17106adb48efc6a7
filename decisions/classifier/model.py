"""The classifier's weights, and their stored form: plain JSON."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from atlas.inference.backends import Floats

FORMAT = 1
EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
SHIPPED_WEIGHTS = Path(__file__).with_name("weights.json")


@dataclass(frozen=True, slots=True, eq=False)
class Features:
    embedding: Floats
    wording: frozenset[str]
    signals: Mapping[str, float]


@dataclass(frozen=True, slots=True, eq=False)
class Classifier:
    """One weight per dimension of the embedding, per word or pair of words, and per named signal."""

    bias: float
    embedding: Floats
    wording: Mapping[str, float]
    signals: Mapping[str, float]
    name: str = "shipped"

    def logit(self, features: Features) -> float:
        return (
            self.bias
            + float(self.embedding @ features.embedding)
            + math.fsum(self.wording.get(gram, 0.0) for gram in features.wording) * wording_scale(features)
            + sum(self.signals.get(name, 0.0) * value for name, value in features.signals.items())
        )

    def need(self, features: Features) -> float:
        return 0.5 + 0.5 * math.tanh(self.logit(features) / 2)

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "embedding_model": EMBEDDING_MODEL,
            "bias": round(self.bias, 4),
            "signals": {name: round(weight, 4) for name, weight in sorted(self.signals.items())},
            "embedding": [round(float(weight), 4) for weight in self.embedding],
            "wording": {gram: round(weight, 3) for gram, weight in sorted(self.wording.items())},
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any], name: str = "shipped") -> "Classifier":
        if (data.get("format"), data.get("embedding_model")) != (FORMAT, EMBEDDING_MODEL):
            raise ValueError("The weights were fitted for another format or embedding model.")
        embedding = np.asarray(data["embedding"], dtype=np.float32)
        return cls(float(data["bias"]), embedding, dict(data["wording"]), dict(data["signals"]), name)


def wording_scale(features: Features) -> float:
    """Gives the wording unit length, like the embedding, so that long prompts are not surer than short."""
    return 1 / math.sqrt(len(features.wording) or 1)


@cache
def shipped_classifier() -> Classifier:
    return Classifier.from_json(json.loads(SHIPPED_WEIGHTS.read_text(encoding="utf-8")))
