from atlas.models.keys import ApiKey, Scope

__all__ = ["ApiKey", "Scope"]
