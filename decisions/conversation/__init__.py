"""Reads a turn: its history, its words, and what the conversation already says."""
