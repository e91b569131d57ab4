import pytest

from toolchat.util.urls import is_same_origin, join_url, mask_url, trim_base_url


@pytest.mark.parametrize(
    ("base_url", "path", "joined"),
    [
        ("http://box/v1", "/models", "http://box/v1/models"),
        ("http://box/v1/?api-version=1", "/models", "http://box/v1/models?api-version=1"),
        ("http://box?a=1&a=%2F", "/models?after_id=x", "http://box/models?a=1&a=%2F&after_id=x"),
        ("http://box/v1#part", "/models", "http://box/v1/models"),
    ],
)
def test_a_path_goes_before_the_query(base_url, path, joined):
    assert join_url(base_url, path) == joined


def test_trimming_leaves_a_slash_at_the_end_of_the_query():
    assert trim_base_url(" http://box/v1//?sig=a/ ") == "http://box/v1?sig=a/"


@pytest.mark.parametrize("name", ["key", "api-key", "subscription-key", "code", "sig", "token"])
def test_a_value_that_is_named_like_a_key_is_masked(name):
    masked = mask_url(f"http://box/v1?api-version=1&{name}=abc")

    assert masked == f"http://box/v1?api-version=1&{name}=[masked key]"


@pytest.mark.parametrize(
    ("other", "is_same"),
    [
        ("https://BOX:443/other", True),
        ("http://box/v1", False),
        ("https://box:8443/v1", False),
        ("https://box.test/v1", False),
        ("https://box:port/v1", False),
    ],
)
def test_an_origin_is_a_scheme_a_host_and_a_port(other, is_same):
    assert is_same_origin("https://box/v1", other) == is_same
