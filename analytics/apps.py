from importlib import import_module

from django.apps import AppConfig
from django.db.models.signals import post_migrate


class AnalyticsConfig(AppConfig):
    name = "analytics"

    def ready(self) -> None:
        from analytics.roles import create_groups

        import_module("analytics.events.receivers")
        import_module("analytics.tuning.history")
        post_migrate.connect(create_groups, sender=self)
