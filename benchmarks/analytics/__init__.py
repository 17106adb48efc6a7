"""Benchmarks of the dashboard and of tuning. Each works in a database of its own, which it drops."""

import logging
import os

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "atlas.settings")
django.setup()
logging.disable(logging.INFO)
