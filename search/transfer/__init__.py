"""Moves a collection between installations, vectors included."""
