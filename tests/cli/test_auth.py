"""`toolchat auth`."""

import json

import pytest

from tests.cli.file_keyring import FILE_NAME, read_entries, use_file_keyring
from tests.cli.processes import in_terminal

GROQ = ["--profile", "groq"]
GROQ_ACCOUNT = "groq@https://api.groq.com:443"
SECRET = ["--secret", "crm.token"]


@pytest.fixture
def home(world):
    """Give toolchat a keyring that works, and return the folder that holds it."""
    use_file_keyring(world)
    return world.folders.home


def fill_keyring(home):
    (home / FILE_NAME).write_text(json.dumps({GROQ_ACCOUNT: "a-key", "secret:crm.token": "a"}))


def test_set_stores_a_piped_key_without_what_surrounds_it(world, home):
    done = world.cli("auth", "set", *GROQ, stdin="\ufeffa-key\r\n")

    assert done.stdout == f"Stored for {GROQ_ACCOUNT}.\n"
    assert read_entries(home) == {GROQ_ACCOUNT: "a-key"}


def test_set_does_not_echo_a_typed_key(world, home):
    with in_terminal(world, "auth", "set", *GROQ) as terminal:
        terminal.expect_exact(f"Key for {GROQ_ACCOUNT}:")
        terminal.waitnoecho()
        terminal.sendline("a-key")
        shown = terminal.read()

    assert "a-key" not in shown
    assert read_entries(home) == {GROQ_ACCOUNT: "a-key"}


def test_a_secret_may_be_any_text(world, home):
    world.cli("auth", "set", *SECRET, stdin="Zoë\n京")

    assert read_entries(home) == {"secret:crm.token": "Zoë\n京"}


@pytest.mark.parametrize(
    ("options", "piped", "told"),
    [
        (GROQ, "one\ntwo", "holds a line break"),
        (SECRET, "\n", "is empty"),
        ([], "a-key", "Say whose key this is"),
        (["--profile", "local"], "a-key", "The local profile needs none"),
    ],
)
def test_set_refuses_what_it_could_not_use(world, home, options, piped, told):
    done = world.cli("auth", "set", *options, stdin=piped)

    assert done.returncode == 2
    assert told in done.stderr
    assert read_entries(home) == {}


def test_without_a_keyring_set_names_the_variable(world):
    done = world.cli("auth", "set", *GROQ, stdin="a-key")

    assert done.returncode == 1
    assert "GROQ_API_KEY" in done.stderr


@pytest.mark.parametrize(
    ("options", "printed"),
    [
        (GROQ, f"{GROQ_ACCOUNT}: none. GROQ_API_KEY can give it.\n"),
        (SECRET, "secret:crm.token: none. TOOLCHAT_SECRET_CRM_TOKEN can give it.\n"),
    ],
)
def test_status_names_the_variable_for_what_is_missing(world, home, options, printed):
    assert world.cli("auth", "status", *options).stdout == printed


@pytest.mark.parametrize(
    ("options", "account"),
    [(GROQ, GROQ_ACCOUNT), (SECRET, "secret:crm.token")],
)
def test_status_says_only_where_a_value_comes_from(world, home, options, account):
    fill_keyring(home)

    assert world.cli("auth", "status", *options).stdout == f"{account}: the keyring\n"


def test_remove_takes_out_one_entry(world, home):
    fill_keyring(home)

    done = world.cli("auth", "remove", *GROQ)

    assert done.stdout == f"Removed {GROQ_ACCOUNT}.\n"
    assert list(read_entries(home)) == ["secret:crm.token"]


def test_remove_says_when_nothing_was_stored(world, home):
    done = world.cli("auth", "remove", *SECRET)

    assert done.stdout == "Nothing was stored for secret:crm.token.\n"
