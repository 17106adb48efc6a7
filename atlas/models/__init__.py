from atlas.models.keys import ApiKey, Scope
from atlas.models.runtime import Marker, SignInAttempts

__all__ = ["ApiKey", "Marker", "Scope", "SignInAttempts"]
