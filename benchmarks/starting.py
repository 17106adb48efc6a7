import os

import django


def set_up_django(**defaults: str) -> None:
    """Load Atlas with a quiet log and no LLM, whatever the installation uses. `defaults` are further settings."""
    defaults = {"DJANGO_SETTINGS_MODULE": "atlas.settings", "ATLAS_LOG_LEVEL": "WARNING", **defaults}
    for name, value in defaults.items():
        os.environ.setdefault(name, value)
    # An empty value also overrides the one in settings.env.
    os.environ.update({f"ATLAS_LLM_{name}": "" for name in ("PROVIDER", "MODEL", "API_KEY", "BASE_URL")})
    django.setup()
