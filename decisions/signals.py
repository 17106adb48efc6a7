"""Announcements of finished work, for the apps above this one."""

from django.dispatch import Signal

# Sent once per request that only decides, with `caller`, `request` (a DecisionRequest) and `decision`.
decision_made = Signal()
