from search.admin import collections, curation, documents, graph, keys, uploads

__all__ = ["collections", "curation", "documents", "graph", "keys", "uploads"]
