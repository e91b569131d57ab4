import hashlib
import json
import random

import pytest

from tests.support.environment import KEY
from toolchat.util.masking import Masker


def knowing(*keys):
    masker = Masker({})
    for key in keys:
        masker.add(key)
    return masker


@pytest.mark.parametrize(
    "variable",
    [
        "GROQ_API_KEY",
        "TOOLCHAT_SECRET_CRM_TOKEN",
        "OPENAI_ADMIN_KEY",
        "OPENAI_WEBHOOK_SECRET",
        "OPENAI_CUSTOM_HEADERS",
    ],
)
def test_a_variable_that_is_named_like_a_key_is_masked(variable):
    masker = Masker({variable: f" {KEY}\n"})

    assert masker.mask(f"a{KEY}b{KEY}") == "a[masked key]b[masked key]"


def test_any_other_variable_is_left_alone():
    path = "/etc/shop/key.txt"

    assert Masker({"API_KEY_FILE": path}).mask(path) == path


def test_a_variable_can_be_declared_a_key():
    masker = Masker({"WORK_TOKEN": KEY})

    masker.add_variables(["WORK_TOKEN", "NOT_SET"])

    assert masker.mask(KEY) == "[masked key]"


@pytest.mark.parametrize("placeholder", ["", "ollama", "not-needed"])
def test_a_placeholder_is_not_masked(placeholder):
    assert knowing(placeholder).mask("ollama: not-needed") == "ollama: not-needed"


def test_a_key_is_masked_as_json_spells_it():
    key = 'with "quotes" and \\ in it'

    assert knowing(key).mask(json.dumps(key)) == '"[masked key]"'


def test_a_key_that_contains_another_is_masked_whole():
    assert knowing(KEY, KEY + "-longer").mask(KEY + "-longer") == "[masked key]"


def test_a_child_gets_no_variable_that_is_named_like_a_key():
    masker = Masker({"SHORT_API_KEY": "abc", "PATH": "/bin"})

    assert masker.child_environment() == {"PATH": "/bin"}


def test_a_child_gets_no_variable_that_holds_a_key():
    masker = Masker({"GROQ_API_KEY": KEY, "HEADER": f"Bearer {KEY}"})

    assert masker.child_environment() == {}


def test_sealed_data_does_not_hold_the_key():
    assert KEY.encode() not in knowing(KEY).seal(f"key = {KEY}".encode())


def test_sealed_data_comes_back_byte_for_byte():
    masker = knowing(KEY)
    data = KEY.encode().join([b"\xff\0", b"\r\n", b""])

    assert masker.unseal(masker.seal(data)) == data


def test_data_cannot_be_unsealed_without_its_key():
    sealed = knowing(KEY).seal(KEY.encode())

    assert knowing().unseal(sealed) is None


def test_a_key_that_is_no_longer_known_can_be_masked_instead():
    sealed = knowing(KEY, "another-long-key").seal(f"{KEY} another-long-key".encode())

    assert knowing(KEY).unseal_or_mask(sealed) == f"{KEY} [masked key]".encode()


def test_data_that_looks_sealed_comes_back_byte_for_byte():
    masker = knowing(KEY, "toolchat-key")
    pieces = [KEY.encode(), masker.seal(KEY.encode()), b"\0toolchat-key:", b"\0", b"a" * 64]
    seeded = random.Random(1)
    for _ in range(300):
        data = b"".join(seeded.choices(pieces, k=4))

        assert masker.unseal(masker.seal(data)) == data


def test_data_that_the_first_release_sealed_comes_back():
    seal = b"\0toolchat-key:" + hashlib.sha256(KEY.encode()).hexdigest().encode()

    assert knowing(KEY).unseal(seal + b"\0toolchat-key:") == KEY.encode() + b"\0toolchat-key:"


def test_bytes_with_a_known_key_hold_it():
    assert knowing(KEY).holds_key(b"\xff" + KEY.encode())


def test_other_bytes_hold_no_key():
    assert not knowing(KEY).holds_key(b"[masked key]")


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        ("no key here!", "no key here!"),
        ("see sk-a", "see "),
        ("see sk-b0123", "see "),
        ("see sk-c", "see sk-c"),
        ("see sk-a0123456789", "see "),
        ("see sk-b0123456789", "see sk-b0123456789"),
    ],
)
def test_only_what_may_yet_become_a_key_is_held_back(text, safe):
    masker = Masker({})
    for key in ("sk-b0123456789", "sk-a0123456789", "sk-a0123456789-longer"):
        masker.add(key)

    assert text[: masker.find_safe_cut(text)] == safe
