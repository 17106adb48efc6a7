"""Answers a turn from its context, with the LLM or by quoting the sources."""
