"""OpenAI's Chat Completions protocol, with one model for each collection."""
