import threading

import pytest

from tests.providers.support import BrokenKeyring, MemoryKeyring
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


def test_a_stuck_keyring_names_the_alternative():
    release = threading.Event()

    class Stuck:
        def get_password(self, service, account):
            release.wait()

    with pytest.raises(KeyringError) as raised:
        Keyring(Stuck()).read(SLOT, seconds=0.01)
    release.set()

    assert str(raised.value) == "The system keyring does not answer. Set SOME_API_KEY instead."


def test_a_failing_keyring_names_the_kind_of_failure():
    with pytest.raises(KeyringError, match=r"is unavailable \(RuntimeError\)"):
        Keyring(BrokenKeyring()).read(SLOT)
