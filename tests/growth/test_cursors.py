from contextlib import nullcontext

import pytest
from django.contrib.auth.models import Permission

from atlas import db


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("scope", "cursors"), [(db.snapshot, [(False,)]), (nullcontext, [])])
def test_a_large_read_streams_inside_a_transaction_and_holds_no_cursor_outside(scope, cursors):
    with scope():
        rows = Permission.objects.iterator(2)
        next(rows)
        assert db.fetch("SELECT is_holdable FROM pg_cursors WHERE name <> ''") == cursors
        assert len(list(rows)) == Permission.objects.count() - 1
