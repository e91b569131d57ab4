import django
import pytest
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.models import Count
from django.test.utils import CaptureQueriesContext
from django.utils.safestring import mark_safe
from django.utils.translation import gettext_lazy
from reading import written


@pytest.fixture(scope="module")
def users():
    settings.configure(
        INSTALLED_APPS=["django.contrib.contenttypes", "django.contrib.auth"],
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    )
    django.setup()
    call_command("migrate", verbosity=0)
    from django.contrib.auth.models import User

    User.objects.bulk_create(User(username=f"u{n}", password="hash") for n in range(30))
    User.objects.first().groups.create(name="staff")
    return User.objects.order_by("id")


def test_a_queryset_is_written_whole_by_one_query(users):
    with CaptureQueriesContext(connection) as queries:
        rows = written(users.only("username"))

    assert rows == [{"id": n + 1, "username": f"u{n}"} for n in range(30)]
    assert len(queries) == 1


def test_a_users_password_is_left_out(users):
    assert {"username", "password"} & written(users.first()).keys() == {"username"}


def test_annotations_and_prefetched_relations_are_written(users):
    user = users.only("id").annotate(n=Count("groups")).prefetch_related("groups").first()

    assert written(user) == {"id": 1, "n": 1, "groups": [{"id": 1, "name": "staff"}]}


def test_values_are_written(users):
    assert written(users.values("id")[:2]) == [{"id": 1}, {"id": 2}]


def test_a_manager_stands_for_its_rows(users):
    assert written(users.first().groups) == [{"id": 1, "name": "staff"}]


def test_lazy_and_safe_strings_are_text(users):
    assert written([gettext_lazy("yes"), mark_safe("<b>")]) == ["yes", "<b>"]
