"""Reading a request from JSON, or from a curl command as people have it."""

import json
import shlex
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.dialects.foreign.samples import NATIVE_APIS, make_body, user, write_calls
from tests.dialects.helpers import JSON_OBJECTS
from toolchat.dialects.foreign.parsed import RequestError
from toolchat.dialects.request_files.reader import read_request_file
from toolchat.util.text import to_json

KEY = "sk-from-the-file-0123456789"
URL = "https://x.test/v1/chat/completions"
BODY = {"messages": [user("hi")]}
JSON = json.dumps(BODY)


def read(text, api=None):
    return read_request_file(text, api, {"body.json": JSON}.__getitem__)


def say(text):
    return read(text).body["messages"][0]["content"]


@pytest.mark.parametrize(
    "text",
    [
        JSON,
        f"// Saved on Monday\n{JSON}",
        f"```json\n{JSON}\n```\n",
        f"Here's mine:\n\n```bash\n$ curl {URL} -d '{JSON}'\n```\nIt fails.",
        f"curl {URL} \\\r\n  -H 'A: b' \\  \r\n  --data '{JSON}'\r\n",
        f"curl {URL}\\\n  --data-raw '{JSON}' --compressed",
        f"curl {URL} \\ -H 'A: b' \\ -d '{JSON}'",
        f"curl.exe {URL} `\n  --json '{JSON}'",
        f"curl -sSd'{JSON}' -XPOST {URL} 2>&1 | jq .",
        f'#!/bin/sh\n# It\'s mine.\nexport A=1\nB=2 /usr/bin/curl "$URL" -d {json.dumps(JSON)}',
        f"curl {URL} --data-binary @- <<'JSON'\n{JSON}\nJSON",
        f"curl {URL} -d @- <<-EOF | jq .\n\t{JSON}\n\tEOF\n",
        f"curl {URL} -d @- <<< '{JSON}'",
        f"cat <<EOF | curl {URL} -d @-\n{JSON}\nEOF",
        f"echo '{JSON}' |\n  curl {URL} -d @-",
        f"curl {URL} -d @body.json",
        f"curl {URL} -d @- < body.json",
        f"cat body.json | curl {URL} -d @-",
        f"curl {URL} -d '{JSON}'\nerror: that didn't work",
    ],
)
def test_the_body_is_found(text):
    assert read(text).body == BODY


@pytest.mark.parametrize(
    ("quoted", "meant"),
    [
        (r"""'{"messages":[{"content":"it'\''s $HOME"}]}'""", "it's $HOME"),
        (r"""$'{"messages":[{"content":"it\'s\\n\u0021 \xc3\xa9\041"}]}'""", "it's\n! é!"),
        (r"""$'{"messages":[{"content":"\xe9 \ud83d\ude00"}]}'""", "é 😀"),
        (r'''"{\"messages\":[{\"content\":\"\$a costs $5\n\"}]}"''', "$a costs $5\n"),
        (r"""^"^{^\^"messages^\^":^[^{^\^"content^\^":^\^"^$a ^^^\^"^}^]^}^" """, "$a ^"),
    ],
)
def test_quotes_are_read_as_a_shell_reads_them(quoted, meant):
    address = f'^"{URL}^" ^\n ' if quoted.startswith("^") else URL

    assert say(f"curl {address} --data-raw {quoted}") == meant


@given(fields=JSON_OBJECTS)
def test_any_body_comes_back_from_a_quoted_command(fields):
    body = fields | BODY

    assert read(f"curl {URL} -d {shlex.quote(to_json(body))}").body == body


@given(
    st.lists(st.sampled_from([*"'\"\\\n $`|<>&;#^@{x", "curl ", "-d ", "<<", "$'", "@-", "\\u"]))
)
def test_no_text_raises_anything_but_a_request_error(pieces):
    with suppress(RequestError):
        read_request_file("curl " + "".join(pieces), None, lambda name: "")


def test_numbers_keep_their_digits():
    text = '{"messages": [], "a": 19.90, "b": 1e999, "c": 12345678901234567890123}'

    assert to_json(read(text).body) == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n", "empty"),
        ("hello", "neither a JSON object nor a curl"),
        ("[]", "not a JSON object"),
        ("{'messages': []}", "json.dumps"),
        (f"{JSON}\n{JSON}", "Keep only one"),
        (f'{{"body": {JSON}}}', "under `body`"),
        ('{"contents": []}', "neither a list of `messages` nor an `input`"),
        ('```\n{"messages": [\n,]}\n```', "line 3, column 1"),
        ('{"messages": [], "a": NaN}', "NaN"),
        pytest.param('{"a": ' + "1" * 5000 + "}", "too many digits", id="digits"),
        pytest.param('{"a":' * 200 + "1" + "}" * 200, "128 levels", id="deep"),
        pytest.param("[" * 200_000, "128 levels", id="deeper"),
        (f"curl {URL}\n-d '{JSON}'", "no body"),
        (f"curl {URL} \\\n-d '{JSON}", "line 2 is not closed"),
        (f"curl {URL} -d @-", "its input"),
        (f"curl {URL} -d a -d b", "several bodies"),
        (f"curl {URL} -d '{JSON}'\ncurl {URL} -d '{JSON}'", "2 curl commands"),
        (f'curl {URL} -d "$(cat body.json)"', "runs no shell"),
        (f"""curl {URL} -d '{{"model": "'$MODEL'"}}'""", "runs no shell"),
        (f'curl {URL} -d @- <<EOF\n{{"model": "$MODEL"}}\nEOF', "runs no shell"),
        (f"jq -n . | curl {URL} -d @-", "runs none"),
    ],
)
def test_an_error_names_its_cause(text, cause):
    with pytest.raises(RequestError, match=cause):
        read(text)


@pytest.mark.parametrize("end", ["", f"-d '{KEY}'", f"-d '{KEY}", f"-d $A{KEY}", f"-d '[{KEY}]'"])
def test_no_error_quotes_the_address_or_the_key(end):
    with pytest.raises(RequestError) as raised:
        read(f"curl {URL} -H 'Authorization: Bearer {KEY}' {end}")

    assert KEY not in str(raised.value)
    assert "x.test" not in str(raised.value)


@pytest.mark.parametrize(
    "option",
    [
        f"-H 'Authorization: Bearer {KEY}'",
        f"-H x-api-key:{KEY}",
        f"-u :{KEY}",
        f"'{URL}?key={KEY}'",
    ],
)
def test_the_keys_of_a_command_are_found_to_be_masked(option):
    assert set(read(f"curl {option} -H 'Accept: all' -d '{JSON}'").secrets) == {KEY}


@pytest.mark.parametrize("api", NATIVE_APIS)
def test_an_api_is_recognised_by_its_tools(api):
    assert read(json.dumps(make_body(api))).dialect.name == api


@pytest.mark.parametrize("api", NATIVE_APIS)
def test_an_api_is_recognised_by_its_calls(api):
    body = make_body(api, *write_calls(api, "a"), tools=[])

    assert read(json.dumps(body)).dialect.name == api


@pytest.mark.parametrize(("named", "api"), [(None, "chat"), ("messages",) * 2])
def test_a_body_that_fits_several_is_chat_unless_another_is_named(named, api):
    assert read(json.dumps(BODY | {"max_tokens": 9}), named).dialect.name == api


def test_the_path_of_a_command_tells_its_api():
    assert read(f"curl 'x.test/v1/messages?beta=true' -d '{JSON}'").dialect.name == "messages"


def test_a_faulty_body_goes_to_the_api_that_its_command_sent_it_to():
    text = f"curl {URL} -d '{json.dumps(make_body('messages'))}'"

    assert read(text).dialect.name == "chat"


@pytest.mark.parametrize(
    ("api", "named"), [("chat", "messages"), ("chat", "responses"), ("chat", "text")]
)
def test_an_api_that_contradicts_the_body_is_refused(api, named):
    with pytest.raises(RequestError, match=f"give --api {api}"):
        read(json.dumps(make_body(api)), named)


def test_a_request_of_the_old_completions_api_is_not_taken_for_responses():
    with pytest.raises(RequestError, match="It is no request of"):
        read('{"model": "m", "prompt": "Hello"}')
