import json
import time
from email.utils import formatdate

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.providers.support import gemini_429
from tests.support.server import Http, answer
from toolchat.providers.error_replies import read_refusal
from toolchat.providers.retries import plan_after_refusal


def read(status, body, headers=None):
    return read_refusal(httpx2.Response(status, headers=headers), json.dumps(body))


def plan(status, body="no", headers=None):
    return plan_after_refusal(read(status, body, headers), httpx2.Headers(headers), 1)


@pytest.mark.parametrize(
    ("body", "headers", "seconds"),
    [
        (gemini_429("PerMinute", "14s"), {}, 14),
        ("Limit 6000, Used 5034, Requested 1443. Please try again in 4.77s. Need more?", {}, 4.77),
        ("Please try again in 1m30.5s.", {}, 90.5),
        ("Please try again in 20ms.", {}, 0.02),
        ("Please retry after 7 seconds.", {}, 7),
        ("Please try again in 9s.", {"Retry-After": "2"}, 2),
    ],
)
def test_the_servers_wait_is_followed(body, headers, seconds):
    assert plan(429, body, headers).seconds == pytest.approx(seconds)


def test_a_wait_may_be_a_date():
    headers = {"Retry-After": formatdate(time.time() + 3600, usegmt=True)}

    assert read(429, "no", headers).wait_seconds == pytest.approx(3600, abs=600)


@pytest.mark.parametrize("value", ["soon", "-1", "nan", "1e999", ""])
def test_a_wait_that_makes_no_sense_is_passed_over(value):
    assert plan(429, headers={"Retry-After": value}).seconds <= 0.5


def test_a_long_wait_is_left_to_the_user():
    body = "Rate limit reached on tokens per day (TPD). Please try again in 13m45.6s."

    assert plan(429, body) is None
    assert read(429, body).explain(url="", model="", key_advice="").endswith("in 14 minutes.")


@pytest.mark.parametrize(("status", "verdict"), [(503, "false"), (400, "true")])
def test_the_server_can_overrule_its_status(status, verdict):
    assert (plan(status, headers={"x-should-retry": verdict}) is None) == (verdict == "false")


@given(st.integers(200, 599), st.recursive(st.text(), lambda inner: st.lists(inner, max_size=2)))
def test_any_body_gives_a_sentence(status, error):
    refusal = read(status, {"error": error, "param": error})

    assert refusal.explain(url="", model="", key_advice="Give a key.").endswith(".")


async def test_geminis_wait_reaches_the_notice(client, server):
    server.play(Http(429, gemini_429("PerMinute", "0.1s")), answer("ok"))

    await client.send(server.url)

    assert client.notices == ["Rate limited; retry 1 of 3 in 0.1 s."]


async def test_what_cannot_pass_is_sent_once(client, server):
    server.fallback = Http(429, gemini_429("PerDay", "0.1s"))

    await client.fail(server.url)

    assert len(server.bodies) == 1
