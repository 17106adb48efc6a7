from django.apps import AppConfig


class SearchConfig(AppConfig):
    name = "search"

    def ready(self) -> None:
        import search.curation  # noqa: F401 (connects its signal receivers)
