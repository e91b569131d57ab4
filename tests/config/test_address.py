from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolchat.config.address import list_base_urls, list_corrections
from toolchat.config.server import url_origin
from toolchat.core.errors import ConfigError

PIECES = ["http://", "host", ".", ":", "80", "/", "/v1", "/models", "@", "[", "]", "::1", "#", " "]
PIECES += ["?", "a=b"]


@pytest.mark.parametrize(
    ("address", "base_urls"),
    [
        ("localhost:8000", ["http://localhost:8000/v1", "http://localhost:8000"]),
        (" HTTP://LocalHost:8000/ ", ["http://localhost:8000/v1", "http://localhost:8000"]),
        ("localhost:8000/v1/", ["http://localhost:8000/v1"]),
        ("box:8000/v1/chat/completions", ["http://box:8000/v1"]),
        ("box:8000/v1/messages", ["http://box:8000/v1"]),
        ("box/team/chat/completions?api-version=1", ["http://box/team?api-version=1"]),
        ("box?to=http://a/", ["http://box/v1?to=http://a/", "http://box?to=http://a/"]),
        ("box.local/chat/completions", ["http://box.local"]),
        ("[::1]:8000/v1/models", ["http://[::1]:8000/v1"]),
        ("192.168.1.5:8000/v1", ["http://192.168.1.5:8000/v1"]),
        ("box:443/v1", ["https://box:443/v1"]),
        ("llm.example.com:8000/v1beta/openai", ["https://llm.example.com:8000/v1beta/openai"]),
        ("example.com/Api", ["https://example.com/Api", "https://example.com/Api/v1"]),
    ],
)
def test_an_address_is_read_as_people_write_it(address, base_urls):
    assert list_base_urls(address) == base_urls


@pytest.mark.parametrize(
    "address",
    ["", "two words", "ftp://box", "box:port", "box:99999", "me:secret@box", "?key=secret"],
)
def test_what_is_no_address_is_refused_without_being_repeated(address):
    with pytest.raises(ConfigError, match="not a server's address") as raised:
        list_base_urls(address)

    assert "secret" not in str(raised.value)


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=8).map("".join))
def test_any_text_is_refused_or_gives_urls_of_one_origin(text):
    base_urls = []
    with suppress(ConfigError):
        base_urls = list_base_urls(text)

    assert len({url_origin(url) for url in base_urls}) <= 1


@pytest.mark.parametrize(
    ("base_url", "likeliest"),
    [
        ("http://box", "http://box/v1"),
        ("http://box/api?a=b", "http://box/api/v1?a=b"),
        ("http://box/v1", "http://box"),
        ("http://box/v1/v1", "http://box/v1"),
        ("http://box/v1/chat/completions", "http://box/v1"),
        ("http://box/v1beta/openai/chat/completions", "http://box/v1beta/openai"),
        ("http://box/v1beta", "http://box/v1beta/openai"),
    ],
)
def test_a_wrong_base_url_has_a_likeliest_correction(base_url, likeliest):
    assert list_corrections(base_url)[0] == likeliest
