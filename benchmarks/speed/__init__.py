"""Compares Atlas's speed with its peers' in one run. See docs/performance.md."""

import os

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "atlas.settings")
os.environ.setdefault("ATLAS_LOG_LEVEL", "WARNING")
django.setup()
