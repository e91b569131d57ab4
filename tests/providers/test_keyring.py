import pytest

from tests.providers.support import BrokenKeyring, MemoryKeyring
from tests.support.keyrings import LockedKeyring
from toolchat.providers import system_keyring
from toolchat.providers.system_keyring import Keyring, KeyringError, Slot

SLOT = Slot("account", "SOME_API_KEY")


def test_a_value_is_stored_under_toolchats_name():
    backend = MemoryKeyring()

    Keyring(backend).write(SLOT, "value")

    assert backend.entries == {("toolchat", "account"): "value"}


def test_removing_an_entry_says_that_there_was_one():
    keyring = Keyring(MemoryKeyring())
    keyring.write(SLOT, "value")

    assert keyring.remove(SLOT)
    assert keyring.read(SLOT) is None


def test_removing_nothing_says_so():
    assert not Keyring(MemoryKeyring()).remove(SLOT)


def test_a_forgetful_keyring_names_the_alternative():
    class Forgetful(MemoryKeyring):
        def set_password(self, service, account, password):
            pass

    with pytest.raises(KeyringError) as raised:
        Keyring(Forgetful()).write(SLOT, "value")

    assert str(raised.value) == "The system keyring did not keep it. Set SOME_API_KEY instead."


@pytest.fixture
def locked(monkeypatch):
    monkeypatch.setattr(system_keyring, "READ_SECONDS", 0.01)
    backend = LockedKeyring("value")
    yield backend
    backend.unlock()


def test_a_stuck_keyring_names_the_alternative(locked):
    with pytest.raises(KeyringError) as raised:
        Keyring(locked).read(SLOT)

    assert str(raised.value) == "The system keyring does not answer. Set SOME_API_KEY instead."


def test_a_read_outlasts_an_unlock_prompt(locked):
    assert Keyring(locked).read(SLOT, on_wait=lambda _: locked.unlock()) == "value"


def test_a_prompt_that_nobody_answers_is_given_up(locked, monkeypatch):
    monkeypatch.setattr(system_keyring, "UNLOCK_SECONDS", 0.01)
    told = []

    with pytest.raises(KeyringError, match="does not answer"):
        Keyring(locked).read(SLOT, on_wait=told.append)

    (sentence,) = told
    assert sentence.endswith("Unlock it if it asks, or set SOME_API_KEY instead.")


def test_a_failing_keyring_names_the_kind_of_failure():
    with pytest.raises(KeyringError, match=r"is unavailable \(RuntimeError\)"):
        Keyring(BrokenKeyring()).read(SLOT)
