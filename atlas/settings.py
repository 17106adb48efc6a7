"""Django settings. Operators set them through the environment: see docs/settings.md."""

from pathlib import Path

import django_stubs_ext
import environ

from atlas import __version__
from atlas.home import data_folder, generated_secret

django_stubs_ext.monkeypatch()
env = environ.Env()
BASE_DIR = Path(__file__).resolve().parent.parent

ATLAS_HOME = data_folder()
ATLAS_MODELS_DIR = Path(env.str("ATLAS_MODELS_DIR", str(ATLAS_HOME / "models")))
ATLAS_DEVICE = env.str("ATLAS_DEVICE", "cpu")
ATLAS_INFERENCE_THREADS = env.int("ATLAS_INFERENCE_THREADS", 1)
ATLAS_RATE_LIMIT = env.int("ATLAS_RATE_LIMIT", 60_000)
ATLAS_MAX_BODY_BYTES = env.int("ATLAS_MAX_BODY_BYTES", 32 * 1024 * 1024)
ATLAS_LLM_PROVIDER = env.str("ATLAS_LLM_PROVIDER", "")
ATLAS_LLM_MODEL = env.str("ATLAS_LLM_MODEL", "")
ATLAS_LLM_API_KEY = env.str("ATLAS_LLM_API_KEY", "")
ATLAS_LLM_BASE_URL = env.str("ATLAS_LLM_BASE_URL", "")
ATLAS_LLM_TIMEOUT = env.float("ATLAS_LLM_TIMEOUT", 5.0)
ATLAS_LLM_ANSWER_TIMEOUT = env.float("ATLAS_LLM_ANSWER_TIMEOUT", 90.0)
ATLAS_LLM_MAX_CONCURRENCY = env.int("ATLAS_LLM_MAX_CONCURRENCY", 16)

SECRET_KEY = env.str("ATLAS_SECRET_KEY", "") or generated_secret("django_secret_key")
DEBUG = env.bool("ATLAS_DEBUG", False)
ALLOWED_HOSTS = env.list("ATLAS_ALLOWED_HOSTS", default=["localhost", "127.0.0.1", "[::1]"])

INSTALLED_APPS = [
    "unfold",
    "unfold.contrib.filters",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.contrib.postgres",
    "django.contrib.humanize",
    "rest_framework",
    "rest_framework_api_key",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "django_celery_beat",
    "atlas",
    "atlas.llm",
    "search",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "atlas.api.middleware.guard_requests",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]

ROOT_URLCONF = "atlas.urls"
WSGI_APPLICATION = "atlas.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

DATABASES = {"default": env.db("DATABASE_URL")}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

TIME_ZONE = env.str("ATLAS_TIME_ZONE", "UTC")
USE_TZ = True
STATIC_URL = "/static/"
# Serving straight from the installed packages leaves no collected copy to go stale on an upgrade.
WHITENOISE_USE_FINDERS = True

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["atlas.api.auth.KeyAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["atlas.api.auth.HasScope"],
    "DEFAULT_PARSER_CLASSES": ["atlas.api.json.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["atlas.api.json.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "atlas.api.json.AlwaysJSON",
    "DEFAULT_SCHEMA_CLASS": "atlas.api.schema.Schema",
    "EXCEPTION_HANDLER": "atlas.api.errors.handle_exception",
    "UNAUTHENTICATED_USER": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Atlas",
    "DESCRIPTION": "The retrieval layer for chat assistants and agents.",
    "VERSION": __version__,
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
}

UNFOLD = {
    "SITE_TITLE": "Atlas",
    "SITE_HEADER": "Atlas",
    "SITE_SYMBOL": "travel_explore",
    "SITE_URL": "/api/docs",
}

CELERY_TASK_IGNORE_RESULT = True

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        app: {"level": env.str("ATLAS_LOG_LEVEL", "INFO")}
        for app in ("atlas", "search", "decisions", "analytics", "integrations")
    },
}
