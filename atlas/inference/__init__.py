"""Runs a model and keeps it in the data folder: embedding, reranking and language."""
