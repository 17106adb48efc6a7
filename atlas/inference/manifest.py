"""The layout of a prepared model's folder."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

FORMAT_VERSION = 1
MANIFEST_FILE = "manifest.json"
TOKENIZER_FILE = "tokenizer.json"
ONNX_FILE = "model.onnx"
TORCH_FOLDER = "torch"
ERROR_FILE = "error.txt"

ONNX = "onnx"
SENTENCE_TRANSFORMERS = "sentence-transformers"

Kind = Literal["embedder", "reranker"]


@dataclass(frozen=True, slots=True)
class Manifest:
    """What serving needs to know about a model without loading torch."""

    name: str
    kind: Kind
    dimensions: int
    sequence_length: int
    query_prompt: str = ""
    document_prompt: str = ""
    backend: str = SENTENCE_TRANSFORMERS
    precision: str = "float32"
    # The lowest agreement with sentence-transformers over the probe texts, from 0 to 1.
    agreement: float = 1.0
    fallback_reason: str = ""

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        return cls(**json.loads((folder / MANIFEST_FILE).read_text()))

    def write(self, folder: Path) -> None:
        (folder / MANIFEST_FILE).write_text(json.dumps(asdict(self), indent=2))
