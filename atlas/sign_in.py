"""Slows down the guessing of admin passwords."""

import math
import unicodedata
from datetime import timedelta

from django.conf import settings
from django.contrib import admin
from django.db import transaction
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import salted_hmac

from atlas.models import SignInAttempts
from atlas.text import count_of

WINDOW = timedelta(minutes=15)
# Both limits are per address, so a stranger's guesses never lock the real user out.
MAX_FAILURES_PER_ACCOUNT = 5
MAX_FAILURES_PER_ADDRESS = 50


def throttled_login(request: HttpRequest) -> HttpResponse:
    if request.method not in ("POST", "PUT"):
        return admin.site.login(request)
    address = _client_address(request)
    username = unicodedata.normalize("NFKC", request.POST.get("username", "").strip())
    by_address, by_account = _source(address), _source(f"{address} {username}")
    # Counting before the password is checked keeps parallel guesses within the limit.
    wait = _count_attempt(by_address, MAX_FAILURES_PER_ADDRESS)
    if wait := wait or _count_attempt(by_account, MAX_FAILURES_PER_ACCOUNT):
        return HttpResponse(
            f"Too many failed sign-ins. Try again in {count_of(math.ceil(wait / 60), 'minute')}.",
            status=429,
            content_type="text/plain",
            headers={"Retry-After": str(wait)},
        )
    response = admin.site.login(request)
    if request.user.is_authenticated and request.user.get_username() == username:
        SignInAttempts.objects.filter(source=by_account).delete()
        SignInAttempts.objects.filter(source=by_address, count__gt=0).update(count=F("count") - 1)
    return response


def _client_address(request: HttpRequest) -> str:
    # Only the last entry is the proxy's own word; a client can write the earlier ones.
    forwarded = request.headers.get("X-Forwarded-For", "").rpartition(",")[2].strip()
    return str(forwarded if settings.ATLAS_HTTPS and forwarded else request.META.get("REMOTE_ADDR", ""))


def _source(identity: str) -> str:
    # People mistype passwords into the username field, so the name is not stored as it came.
    return salted_hmac(__name__, identity.encode(errors="replace"), algorithm="sha256").hexdigest()


@transaction.atomic
def _count_attempt(source: str, limit: int) -> int:
    """Count one attempt and return 0, or return the seconds until another is allowed."""
    attempts, _ = SignInAttempts.objects.select_for_update().get_or_create(source=source)
    now = timezone.now()
    if attempts.since + WINDOW <= now:
        attempts.since, attempts.count = now, 0
    if attempts.count >= limit:
        return math.ceil((attempts.since + WINDOW - now).total_seconds())
    attempts.count += 1
    attempts.save()
    return 0
