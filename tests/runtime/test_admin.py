from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.utils import timezone
from django_celery_beat.models import IntervalSchedule, PeriodicTask

from atlas import sign_in
from atlas.models import SignInAttempts
from atlas.runtime.schedules import create_missing_schedules
from atlas.tasks import remove_expired_sign_ins


@pytest.fixture
def attempt(client, db):
    User.objects.create_superuser("ada", password="the right one")

    def attempt(password, username="ada", **headers):
        client.logout()
        return client.post("/admin/login/", {"username": username, "password": password}, **headers)

    return attempt


def fail(attempt, times=sign_in.MAX_FAILURES_PER_ACCOUNT, **options):
    assert {attempt("wrong", **options).status_code for _ in range(times)} == {200}


def test_repeated_failures_pause_even_the_right_password(attempt):
    fail(attempt)
    refused = attempt("the right one")
    assert refused.status_code == 429
    assert 0 < int(refused["Retry-After"]) <= sign_in.WINDOW.seconds


def test_another_spelling_of_the_name_shares_its_count(attempt):
    fail(attempt)
    assert attempt("the right one", username=" ａda ").status_code == 429


def test_the_pause_ends(attempt):
    fail(attempt)
    SignInAttempts.objects.update(since=timezone.now() - sign_in.WINDOW)
    assert attempt("the right one").status_code == 302


def test_signing_in_clears_the_count(attempt):
    for _ in range(3):
        fail(attempt, sign_in.MAX_FAILURES_PER_ACCOUNT - 1)
        assert attempt("the right one").status_code == 302


def test_failures_from_elsewhere_do_not_lock_the_user_out(attempt):
    fail(attempt, REMOTE_ADDR="192.0.2.9")
    assert attempt("the right one").status_code == 302


def test_one_address_cannot_try_name_after_name(attempt, monkeypatch):
    monkeypatch.setattr(sign_in, "MAX_FAILURES_PER_ADDRESS", 3)
    assert [attempt("wrong", username=f"user{n}").status_code for n in range(4)] == [200, 200, 200, 429]


@pytest.mark.parametrize(("behind_proxy", "status"), [(True, 302), (False, 429)])
def test_a_forwarded_address_counts_only_behind_a_proxy(attempt, settings, behind_proxy, status):
    settings.ATLAS_HTTPS = behind_proxy
    fail(attempt, HTTP_X_FORWARDED_FOR="192.0.2.1, 192.0.2.9")
    assert attempt("the right one", HTTP_X_FORWARDED_FOR="192.0.2.1, 192.0.2.7").status_code == status


def test_old_counts_are_removed_and_current_ones_kept(db):
    SignInAttempts.objects.create(source="old", since=timezone.now() - timedelta(days=1))
    SignInAttempts.objects.create(source="new")
    remove_expired_sign_ins()
    assert [row.source for row in SignInAttempts.objects.all()] == ["new"]


@pytest.mark.parametrize(
    "page",
    [
        "auth/user",
        "auth/group",
        *(
            f"django_celery_beat/{name}"
            for name in ("periodictask", "intervalschedule", "crontabschedule", "clockedschedule")
        ),
    ],
)
def test_lists_and_forms_open(admin_client, page):
    assert admin_client.get(f"/admin/{page}/").status_code == 200
    assert admin_client.get(f"/admin/{page}/add/").status_code == 200


def test_a_schedule_is_changed_in_the_admin(admin_client):
    create_missing_schedules()
    job = PeriodicTask.objects.get(task="atlas.tasks.heartbeat")
    hourly = IntervalSchedule.objects.create(every=1, period="hours")
    form = {"name": job.name, "regtask": job.task, "interval": hourly.pk, "args": "[]", "kwargs": "{}"}
    assert (
        admin_client.post(f"/admin/django_celery_beat/periodictask/{job.pk}/change/", form).status_code == 302
    )
    job.refresh_from_db()
    assert (job.interval, job.enabled) == (hourly, False)
