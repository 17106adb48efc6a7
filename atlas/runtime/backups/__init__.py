"""Backups of the whole installation, and restoring them."""
