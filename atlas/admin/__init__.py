from atlas.admin import accounts, schedules

__all__ = ["accounts", "schedules"]
