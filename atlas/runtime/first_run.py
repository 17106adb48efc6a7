"""What a new installation starts with: an admin account, an API key and the demo collection."""

import json
import logging
import multiprocessing
import shlex
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

from django.conf import settings
from django.contrib.auth.models import User
from django.db import connections, transaction
from django.utils.module_loading import import_string

from atlas.home import generated_secret
from atlas.keys import create_key, find_key
from atlas.models import Marker

logger = logging.getLogger(__name__)

ADMIN_NAME = "admin"
PASSWORD_SECRET = "admin_password"
EXAMPLE_REQUEST = {"prompt": "How do I restore a backup?", "collection": "demo"}


@dataclass(frozen=True, slots=True)
class Credentials:
    """What was generated on this start. A value that the operator gave is never printed."""

    password: str = ""
    api_key: str = ""


def load_demo_once() -> None:
    """A demo that was deleted stays deleted."""
    if settings.ATLAS_DEMO and not Marker.is_set(Marker.DEMO) and not Marker.is_set(Marker.FIRST_RUN):
        logger.info("Loading Atlas's own manual as the collection 'demo'.")
        # In a child, so that the supervisor does not hold the models for as long as it runs.
        connections.close_all()
        with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("fork")) as pool:
            pool.submit(_load_demo).result()
        Marker.touch(Marker.DEMO)


def _load_demo() -> None:
    import_string(settings.ATLAS_DEMO_LOADER)()
    connections.close_all()


@transaction.atomic
def create_credentials() -> Credentials:
    if settings.ATLAS_API_KEY and not find_key(settings.ATLAS_API_KEY):
        create_key("From ATLAS_API_KEY", secret=settings.ATLAS_API_KEY)
    if Marker.is_set(Marker.FIRST_RUN):
        return Credentials()
    Marker.touch(Marker.FIRST_RUN)
    password = ""
    if not User.objects.filter(username=ADMIN_NAME).exists():
        password = "" if settings.ATLAS_ADMIN_PASSWORD else generated_secret(PASSWORD_SECRET, size=15)
        User.objects.create_superuser(ADMIN_NAME, password=password or settings.ATLAS_ADMIN_PASSWORD)
    return Credentials(password, "" if settings.ATLAS_API_KEY else create_key("First key")[1])


def welcome(url: str, credentials: Credentials, *, first_run: bool) -> str:
    rows = {
        "URL": url,
        "Admin": f"{url}/admin/",
        "API docs": f"{url}/api/docs",
        "Data": str(settings.ATLAS_HOME),
    }
    if credentials.password:
        rows |= {"Admin user": ADMIN_NAME, "Admin password": credentials.password}
    if credentials.api_key:
        rows["API key"] = credentials.api_key
    lines = [f"  {label + ':':<16}{value}" for label, value in rows.items()]
    if credentials.api_key:
        lines += ["", "Keep the key: it is stored only as a hash. `atlas keys` makes more."]
    if first_run and Marker.is_set(Marker.DEMO):
        key = credentials.api_key or "$ATLAS_API_KEY"
        headers = f'-H "Authorization: Bearer {key}" -H "Content-Type: application/json"'
        body = shlex.quote(json.dumps(EXAMPLE_REQUEST))
        lines += ["", "Try it:", f"  curl {url}/api/v1/retrieve {headers} -d {body}"]
    return "\n".join(["", *lines, ""])
