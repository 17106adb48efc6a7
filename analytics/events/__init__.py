"""Writes, reads and removes the one event that each request leaves."""
