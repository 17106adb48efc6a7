from typing import Any

from django.apps import AppConfig
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.db.models.signals import post_migrate
from django.utils.module_loading import autodiscover_modules

from atlas.llm.config import read_config


class LLMAppConfig(AppConfig):
    name = "atlas.llm"
    label = "llm"
    verbose_name = "Language model"

    def ready(self) -> None:
        from atlas.llm.prompts import install_prompts

        autodiscover_modules("prompts")
        post_migrate.connect(install_prompts, sender=self)
        checks.register(check_llm_settings)


def check_llm_settings(**_: Any) -> list[checks.CheckMessage]:
    """Stop start-up on a half-made configuration, which would otherwise fail every request."""
    try:
        read_config()
    except ImproperlyConfigured as error:
        return [checks.Error(str(error), id="llm.E001")]
    return []
