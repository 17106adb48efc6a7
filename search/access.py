"""What a key may see. Every route reaches collections through these functions."""

from django.db.models import QuerySet

from atlas.errors import Forbidden, NotFound
from atlas.models import ApiKey
from atlas.text import clean_text
from search.models import Collection


def visible_collections(key: ApiKey | None) -> QuerySet[Collection]:
    collections = Collection.objects.select_related("state")
    return collections if key is None or key.all_collections else collections.filter(grants__key=key)


def get_collection(name: str, key: ApiKey | None = None) -> Collection:
    name = clean_text(name)
    try:
        return visible_collections(key).get(name=name)
    except Collection.DoesNotExist:
        # A limited key gets the same answer whether or not the collection exists.
        if key is not None and not key.all_collections:
            raise Forbidden(f"This key may not use the collection '{name[:80]}'.") from None
        raise NotFound(f"There is no collection '{name[:80]}'.") from None
