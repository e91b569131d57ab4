import sys

import pytest

from tests.support.environment import write_file
from toolchat.sdk.host.failures import describe_call_failure, describe_load_failure
from toolchat.sdk.host.imports import PACKAGE_PREFIX


@pytest.fixture(autouse=True)
def in_empty_workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def missing(name):
    return ModuleNotFoundError(f"No module named {name!r}", name=name)


def test_an_exception_without_words_is_told_by_its_type():
    assert describe_call_failure(KeyError()).message == "KeyError"


def test_a_traceback_shows_what_led_to_the_error():
    group = ExceptionGroup("tasks failed", [RuntimeError("no order")])
    group.exceptions[0].__cause__ = ConnectionError("port 5432")
    failure = describe_call_failure(group)
    assert "ConnectionError: port 5432" in failure.traceback
    assert "5432" not in failure.message


def test_advice_to_install_goes_to_the_developer_and_not_the_model():
    failure = describe_call_failure(missing("absent"))
    assert "install" not in failure.message
    assert "install" in failure.traceback


def test_a_missing_sibling_gets_no_advice():
    assert "install" not in describe_load_failure(missing(f"{PACKAGE_PREFIX}0._a"), "a.py").message


@pytest.mark.parametrize(
    ("marker", "command"),
    [
        ("pipx_metadata.json", "pipx inject toolchat absent"),
        ("lib/site-packages/pip/__init__.py", "-m pip install absent"),
        ("pyvenv.cfg", "uv pip install --python"),
    ],
)
def test_the_advice_fits_the_installation(tmp_path, monkeypatch, marker, command):
    write_file(tmp_path / marker, "")
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    assert command in describe_load_failure(missing("absent.io"), "a.py").message


def test_the_workspaces_own_project_is_to_be_installed_editable(tmp_path):
    write_file(tmp_path / "pyproject.toml", "")
    write_file(tmp_path / "src" / "shop" / "__init__.py", "")
    assert describe_load_failure(missing("shop"), "a.py").message.endswith(f"-e {tmp_path}")
