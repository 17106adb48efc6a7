"""The product's settings, in a data folder of their own that shares the downloaded models."""

import os

from atlas.home import data_folder

os.environ.setdefault("ATLAS_MODELS_DIR", str(data_folder() / "models"))
# Parallel test processes inherit this folder, and each has its own database in its Postgres.
if "PYTEST_XDIST_WORKER" not in os.environ:
    os.environ["ATLAS_HOME"] = str(data_folder() / "tests")
# A developer's own broker would hand the tests' jobs to their real worker.
os.environ.pop("ATLAS_BROKER_URL", None)
os.environ.pop("ATLAS_REPLICA_URLS", None)
os.environ.pop("ATLAS_DIRECT_DATABASE_URL", None)

from atlas.settings import *  # noqa: F403

# The real hasher is slow on purpose, and many tests create a user.
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
