"""Turns a follow-up into a query that stands alone, and picks its search terms."""
