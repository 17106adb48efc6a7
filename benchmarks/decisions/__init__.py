"""Fits and measures the decision to search, on labelled turns. See docs/decision-quality.md."""

import os

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "atlas.settings")
django.setup()
