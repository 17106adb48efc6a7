"""Fits and measures search quality on labelled sets in BEIR's layout. See docs/search-quality.md."""

import os

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "atlas.settings")
os.environ.setdefault("ATLAS_LOG_LEVEL", "WARNING")
# A slow machine must not change what self-correction gets to try.
os.environ.setdefault("ATLAS_CORRECTION_SECONDS", "10")
django.setup()
