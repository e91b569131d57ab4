"""A call that came as text is told from an answer."""

import pytest

from tests.dialects.helpers import COUNT, ECHO
from tests.dialects.written_calls import ENVELOPE, FUNCTION, READ, UNREAD
from toolchat.dialects.text_calls.leaks import find_leak, may_hold_call

TOOLS = [ECHO, COUNT]


@pytest.mark.parametrize("lead_in", ["", "I'll look at example.com first.\n\n"])
@pytest.mark.parametrize(("name", "written"), [*READ, *UNREAD])
def test_a_leak_is_named_by_its_format(name, written, lead_in):
    assert find_leak(lead_in + written, TOOLS).name == name


@pytest.mark.parametrize(
    "text",
    [
        f"Einen Moment. {ENVELOPE}",
        f"`{ENVELOPE}`",
        f"```xml\n<tool_call>\n{FUNCTION}\n</tool_call>\n```",
        f"Let me check.\n```json\n{ENVELOPE}\n```\nPlease wait.",
        f"Calling the tool now:\n```json\n{ENVELOPE}\n```",
        '{"name": "lab__echo", "arguments": {"type": "object"}}',
        f"I can do things such as this. {FUNCTION}",
        '<tool_call>{"name": "invented", "arguments": {}}</tool_call>',
        "<tool_call>lab__count</tool_call>",
        '{"name": "lab__count"}',
        "Let me see.\n<tool_call>\n",
        f"    <tool_call>{ENVELOPE}</tool_call>",
        f"Einen Moment.\n\n    <tool_call>{ENVELOPE}</tool_call>",
        f"Let me check:\n\n    <tool_call>{ENVELOPE}</tool_call>",
        "<tool> lab.count </tool>",
        "<use_mcp_tool>\n<server_name>lab</server_name>\n<tool_name>echo</tool_name>\n"
        '<arguments>{"text": "hi"}</arguments>\n</use_mcp_tool>',
        "Un instant.\n<run_action><id>echo</id><text>hi</text></run_action>",
        '[Called lab__echo with {"text": "hi"}]\nIt said hi.',
        "[Aufruf von lab.count mit {}]",
        f"Here is the code:\n```python\nprint(1)\n<tool_call>\n{ENVELOPE}\n</tool_call>",
        '<tool>lab.echo({"text": "hi"})</tool>',
    ],
)
def test_a_leak_is_found_in_any_setting(text):
    assert find_leak(text, TOOLS) is not None


@pytest.mark.parametrize(
    "text",
    [
        "You could use `lab__echo` here: it takes a text.",
        'I ran lab.echo(text="hi") and it said hi (twice)',
        "lab.count() counts, and lab.echo(text) repeats.",
        "Qwen puts calls between <tool_call> and </tool_call> tags (as XML).",
        "It has <tool_call> and <tool_response>, and Mistral has [TOOL_CALLS] for that.",
        f"The server got `{ENVELOPE}` from me.",
        f"A call has this shape:\n```json\n{ENVELOPE}\n```",
        f"Let me show an example:\n```\n{FUNCTION}\n```",
        'Gemini would write this:\n```tool_code\nlab__echo(text="hi")\n```',
        f"For example: {ENVELOPE}",
        'Hermes looks like <tool_call>{"name": "foo", "arguments": {}}</tool_call>.',
        f"```python\nSAMPLE = '{ENVELOPE}'\n```",
        '```python\nimport lab\nlab.echo(text="hi")\n```',
        '{"name": "Ada", "parameters": {"age": 36}}',
        '{"name": "lab__echo", "description": "Repeat.", "parameters": {"type": "object"}}',
        f'{{"summary": "done", "calls_made": [{ENVELOPE}]}}',
        '{"name": "lab__echo"}',
        '[{"name": "lab__count"}, {"name": "lab__echo"}]',
        f"I sent this:\n```json\n{ENVELOPE}\n```\nLet me know if you need more.",
        f"The call is:\n```json\n{ENVELOPE}\n```\nSay the word and I'll run it.",
        f"Here is the JSON for calling it:\n```json\n{ENVELOPE}\n```",
        f"Let me explain. The call is:\n```json\n{ENVELOPE}\n```",
        '```json\n{"name": "echo", "parameters": {"type": "object", "properties": {}}}\n```',
        f"The log says:\n> <tool_call>{ENVELOPE}</tool_call>",
        f"The README has:\n```md\n# Calls\n```xml\n{FUNCTION}\n```\n```",
        f"I will not send this:\n```json\n{ENVELOPE}\n```",
        f"I'll have to send:\n```json\n{ENVELOPE}\n```\nShall I?",
        "After <|im_start|> comes the role, and lab.echo is only a tool.",
        '[INFO] lab.echo("hi") took 2 ms.',
        'The [tools](https://shop.test) are "lab.echo" and "lab.count".',
        f"A Hermes call looks like this:\n\n    <tool_call>{ENVELOPE}</tool_call>\n\nThat is all.",
        f"So sieht ein Aufruf aus:\n\n    <tool_call>{ENVELOPE}</tool_call>",
        f"1. The shape:\n\n    ```\n{FUNCTION}\n    ```",
        '<p>I called lab.echo with {"text": "hi"}.</p>',
        '[Called lab__echo with {"colour": "red"}]',
        '[See lab.echo] for what {"text": "hi"} does.',
        f"It begins:\n```python\nSAMPLE = '<tool_call>{ENVELOPE}</tool_call>'",
        "It returns a List<ToolCall>",
        "See [lab.echo](https://shop.test) and functools.partial.",
    ],
)
def test_an_answer_is_no_leak(text):
    assert find_leak(text, TOOLS) is None


def test_a_request_with_no_tools_has_no_leak():
    assert find_leak(FUNCTION, []) is None


@pytest.mark.parametrize(
    "text",
    [
        f"Ich suche das jetzt.\n```xml\n<tool_call>{ENVELOPE}</tool_call>\n```",
        f"Je cherche :\n```json\n{ENVELOPE}\n```\nUn instant.",
        f"Let me see how to do it:\n```\n{FUNCTION}\n```",
        f"A stray ` sign. <tool_call>{ENVELOPE}</tool_call> And another `.",
        "```yaml\nname: lab__echo\narguments:\n  text: hi\n```",
        'Tool: lab.echo\nInput: {"text": "hi"}',
        '@@ lab__echo text="hi"',
    ],
)
def test_what_may_be_a_call_is_in_doubt(text):
    assert may_hold_call(text, TOOLS)


@pytest.mark.parametrize(
    "text",
    [
        'I called lab.echo with {"text": "hi"}, and it said hi.',
        'I ran `lab.echo(text="hi")`',
        "- lab.echo(text: string)\n- lab.count()",
        'The echo of {"text": "hi"}',
        '```json\n{"name": "lab__echo", "properties": {"text": {"type": "string"}}}\n```',
        f"A call looks like this:\n\n    <tool_call>{ENVELOPE}</tool_call>",
        f"Let me show an example:\n```\n{FUNCTION}\n```",
    ],
)
def test_talk_of_a_call_is_not_in_doubt(text):
    assert not may_hold_call(text, TOOLS)


def test_an_answer_with_no_tag_and_no_tools_name_is_not_searched(monkeypatch):
    searched = []
    monkeypatch.setattr("toolchat.dialects.text_calls.leaks.split_code", searched.append)
    answer = "To count an echo, run this:\n```python\nprint(1)\n```\n"

    assert find_leak(answer, TOOLS) is None
    assert not may_hold_call(answer, TOOLS)
    assert searched == []
