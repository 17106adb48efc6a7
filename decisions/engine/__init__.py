"""Decides whether a turn needs a search: rules, then a classifier, then plug-ins and the LLM."""
