"""Runs the embedding, reranking and language models, and keeps them in the data folder."""

import os

# Libraries read these when they are imported, and every import of them goes through this package.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
