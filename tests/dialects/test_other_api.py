"""A server that answers in another API's form is named as such."""

from itertools import permutations

import pytest

from tests.dialects.helpers import decode
from tests.support.server import answer

REPLIES = {
    "chat": answer("Hi"),
    "responses": [{"type": "response.output_text.delta", "delta": "Hi"}],
    "messages": [{"type": "message_start", "message": {"content": []}}, {"type": "message_stop"}],
}


@pytest.mark.parametrize(("asked", "answered"), list(permutations(REPLIES, 2)))
def test_the_api_that_answered_is_offered(asked, answered):
    reply = decode(REPLIES[answered], asked)

    assert reply.ending == "failed"
    assert f"--api {answered}" in reply.problem


def test_an_empty_reply_of_the_right_api_blames_no_other():
    assert "--api" not in decode([{"choices": []}]).problem
