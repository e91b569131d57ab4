"""A module that imports Django's models, and counts on manage.py to have set Django up."""

import pytest

pytestmark = pytest.mark.real

SERVICES = """
    from django.contrib.contenttypes.models import ContentType

    def table() -> str:
        return ContentType._meta.db_table
"""
LATE_SERVICES = """
    def table() -> str:
        from django.contrib.contenttypes.models import ContentType

        return ContentType._meta.db_table
"""


@pytest.fixture
def call(world, newest):
    world.write("site1/settings.py", 'INSTALLED_APPS = ["django.contrib.contenttypes", "crm"]')
    world.write("crm/__init__.py", "")
    world.write("crm/services.py", SERVICES)
    options = ["--python", newest, "--tools", "crm/services.py:table"]
    return lambda: world.cli("tools", "call", "services.table", "{}", *options)


@pytest.mark.parametrize("source", [SERVICES, LATE_SERVICES], ids=["at import", "at call"])
def test_django_is_set_up_for_it(world, call, source):
    world.write("crm/services.py", source)
    world.variables["DJANGO_SETTINGS_MODULE"] = "site1.settings"
    assert call().stdout == "django_content_type\n"


def test_without_settings_the_variable_is_named(world, call):
    world.write("manage.py", "os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'site1.settings')")
    assert "Set DJANGO_SETTINGS_MODULE=site1.settings," in call().stderr
