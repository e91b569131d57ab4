"""The address of a page to which a server sends the user, and the browser."""

import pytest

from tests.support.environment import write_file
from toolchat.dialects.forms.fields import FormError
from toolchat.toolsets.mcp.visits import read_visit
from toolchat.util.browser import open_in_browser


@pytest.mark.parametrize(
    ("url", "host"),
    [
        ("HTTPS://Pay.Example:8443/a", "pay.example"),
        ("https://bank.example@other.example/", "other.example"),
        ("https://other.example\\@bank.example/", "other.example"),
        ("https://\u0430pple.example/", "xn--pple-43d.example"),
    ],
)
def test_the_host_is_the_one_that_a_browser_would_reach(url, host):
    assert read_visit(url).host == host


@pytest.mark.parametrize("url", ["file:///x", "javascript:1", "app://x", "--new", "http://", ""])
def test_only_a_web_address_is_taken(url):
    with pytest.raises(FormError):
        read_visit(url)


def test_the_browser_gets_the_address_as_it_was_shown_and_no_terminal(tmp_path, capfd):
    script = f'#!/bin/sh\necho noise\necho "$1 ${{TERM:-none}}" > {tmp_path}/opened\n'
    browser = write_file(tmp_path / "browser", script)
    browser.chmod(0o755)
    visit = read_visit("https://pay.example/a b?c=$(d)&e")
    assert open_in_browser(visit.url, {"BROWSER": str(browser), "TERM": "xterm"}).result()
    assert (tmp_path / "opened").read_text() == f"{visit.url} none\n"
    assert capfd.readouterr().out == ""


def test_it_is_told_when_there_is_no_browser(tmp_path):
    assert not open_in_browser("https://pay.example/", {"PATH": str(tmp_path)}).result()
