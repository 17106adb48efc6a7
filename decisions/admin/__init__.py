from decisions.admin import cache, jobs, tuning

__all__ = ["cache", "jobs", "tuning"]
