import os

__version__ = "0.1.0"

# These libraries read their switches on import, and every entry point imports this package first.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
