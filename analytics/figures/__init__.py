"""Turns events and labels into the figures of the dashboard, the summary and the metrics."""
