import pytest

from toolchat.providers.refusal import RefusalError
from toolchat.providers.refusal_words import mentions_overflow


def refused(status, message="no"):
    return RefusalError(status, message, body=message)


@pytest.mark.parametrize(
    "text",
    [
        "context_length_exceeded",
        "the request exceeds the available context size",
        "Maximum context reached",
        "Too many tokens",
        "prompt is too long",
        "The input token count exceeds the limit",
        "Please reduce the length of the messages",
    ],
)
def test_each_way_to_report_an_overflow_is_known(text):
    assert mentions_overflow(text)


@pytest.mark.parametrize(
    ("status", "message", "is_overflow"),
    [
        (413, "no", True),
        (400, "too many tokens", True),
        (500, "too many tokens", True),
        (429, "too many tokens", False),
        (400, "no", False),
    ],
)
def test_an_overflow_is_told_by_its_status_and_words(status, message, is_overflow):
    assert refused(status, message).is_overflow == is_overflow


def test_an_overflow_may_be_named_only_in_the_body():
    assert RefusalError(400, "no", '{"code": "context_length_exceeded"}').is_overflow


@pytest.mark.parametrize(
    "message",
    [
        "gemma does not support tools",
        "Function calling is not supported",
        "No endpoints found that support tool use",
        '"auto" tool choice requires --enable-auto-tool-choice',
        "tools param requires --jinja flag",
        "Unrecognized request argument supplied: tools",
    ],
)
def test_each_way_to_refuse_tools_is_known(message):
    assert refused(400, message).refuses_tools


def test_refusing_one_field_is_not_refusing_tools():
    assert not refused(400, "Unknown parameter: tool_choice").refuses_tools


@pytest.mark.parametrize(
    ("question", "statuses"),
    [
        ("is_key_refused", [401]),
        ("is_access_denied", [401, 403]),
        ("is_account_problem", [401, 402, 403, 429]),
        ("may_name_a_field", [400, 404, 422, 500]),
    ],
)
def test_what_each_status_means(question, statuses):
    assert [status for status in range(400, 600) if getattr(refused(status), question)] == statuses


@pytest.mark.parametrize(
    ("status", "message", "remedy"),
    [
        (401, "bad key for this model", "Give a key."),
        (400, "this model does not support tools", "use text markers with --api text."),
        (400, "this model's context length is 8", "lower limits.turn_chars."),
        (404, "no model", "the model 'm' is served at URL, or choose another with --model."),
        (404, "no", "Check the base URL URL, and that the model 'm' is served there."),
        (400, "Unknown Model", "or choose another with --model."),
        (402, "no", "add credit to the account, or use another key."),
        (429, "no", "Check the account's credit and rate limits, then try again."),
        (503, "no", "The fault is the server's; try again later."),
        (400, "no", "`toolchat doctor` shows which features this server accepts."),
    ],
)
def test_a_refusal_names_its_remedy(status, message, remedy):
    explanation = refused(status, message).explain(url="URL", model="m", key_advice="Give a key.")

    assert explanation.endswith(remedy)


def test_the_servers_message_ends_in_one_full_stop():
    explanation = refused(401, "No.").explain(url="URL", model="m", key_advice="Give a key.")

    assert explanation == "The server answered 401: No. Give a key."


@pytest.mark.parametrize(
    ("message", "is_key_refused"),
    [
        ("Invalid API key", True),
        ("Your API key was reported as leaked", True),
        ("This key does not have access to the model", False),
        ("Your input was flagged", False),
    ],
)
def test_a_403_refuses_the_key_only_if_it_says_so(message, is_key_refused):
    assert refused(403, message).is_key_refused == is_key_refused


def test_a_refusal_that_nobody_explains_is_still_a_sentence():
    assert str(refused(500, "It broke")) == "The server answered 500: It broke."


@pytest.mark.parametrize(
    ("status", "message", "remedy"),
    [
        (400, '"auto" tool choice requires --enable-auto-tool-choice', "Restart the server"),
        (404, "The API deployment for this resource does not exist.", "the deployment's name"),
    ],
)
def test_a_remedy_on_the_servers_side_is_named(status, message, remedy):
    assert remedy in refused(status, message).explain(url="http://box", model="m", key_advice="")


@pytest.mark.parametrize(
    "message",
    [
        "Invalid 'tools': array too long. Expected an array with maximum length 4",
        "'tools' : maximum number of items is 128",
        "Too many tools",
        "At most 512 function declarations can be specified.",
        "Schema is too complex for compilation.",
        "The compiled grammar is too large",
    ],
)
def test_fewer_tools_are_advised_where_they_are_too_much_together(message):
    assert "Send fewer" in refused(400, message).explain(url="URL", model="m", key_advice="")


def test_one_tools_long_description_is_not_too_many_tools():
    refusal = refused(400, "Invalid 'tools[0].function.description': string too long")

    assert "Send fewer" not in refusal.explain(url="URL", model="m", key_advice="")
