"""Benchmarks of the search cache. Each runs in a scratch database beside the configured one."""

import os

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "atlas.settings")
os.environ.setdefault("ATLAS_LOG_LEVEL", "WARNING")
os.environ["ATLAS_LLM_PROVIDER"] = os.environ["ATLAS_LLM_API_KEY"] = os.environ["ATLAS_LLM_BASE_URL"] = ""
django.setup()
