from decisions.admin import tuning

__all__ = ["tuning"]
