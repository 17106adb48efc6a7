"""A logistic regression that estimates how much a turn needs new information."""
