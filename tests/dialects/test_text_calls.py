"""Text mode reads the calls of model families, if their tags show that they are whole."""

import json
from textwrap import indent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.dialects.helpers import decode
from tests.dialects.written_calls import ENVELOPE, FUNCTION, READ, UNREAD, dsml
from tests.support.server import answer
from toolchat.dialects.calls.arguments import is_whole_object
from toolchat.dialects.decoding.drafts import ReplyDraft
from toolchat.dialects.limits import MAX_CALLS
from toolchat.dialects.text_calls.formats import READ_FORMATS, REASONING_TAGS, match_start

TEXTS = [text for _, text in READ]
FENCED = f"```\n{FUNCTION}\n```"
INDENTED = indent(f"<tool_call>\n{FUNCTION}\n</tool_call>", "    ")
FRAGMENTS = ["`", "```", "\n", "<", "<think>", "</think>", "> ", "a\n\n    ", "<tool> and "]


def read(text, size=7):
    draft = ReplyDraft(1, reads_markers=True)
    for start in range(0, len(text), size):
        draft.add_text(text[start : start + size])
    draft.flush()
    calls = [(call.name, call.arguments, call.cut) for call in draft.finish_calls()]
    return draft.text, calls


def runnable_calls(text, size=7):
    _, calls = read(text, size)
    return [
        (name, json.loads(arguments))
        for name, arguments, is_cut in calls
        if name and not is_cut and is_whole_object(arguments)
    ]


def qwen(parameters):
    return f"<tool_call>\n<function=a>\n{parameters}\n</function>\n</tool_call>"


def test_every_format_has_a_sample():
    sampled = [match_start(text, 0)[0] for text in TEXTS]

    assert [each.name for each in READ_FORMATS if each not in sampled] == []


@pytest.mark.parametrize("written", TEXTS)
def test_a_call_is_read_however_it_is_split(written):
    for size in (1, 2, 3, 5, 11, 1000):
        text, calls = read(f"One moment. {written} a < b", size)

        assert text == "One moment.  a < b"
        assert calls == [("lab__echo", '{"text": "hi"}', False)]


@pytest.mark.parametrize("written", TEXTS)
def test_a_call_without_its_closing_tag_cannot_run(written):
    for end in range(len(written)):
        _, calls = read(written[:end])

        assert all(is_cut for _, _, is_cut in calls)


@pytest.mark.parametrize(("opener", "closer"), [("<think>", "</think>"), *REASONING_TAGS.items()])
def test_a_call_in_reasoning_is_not_read(opener, closer):
    for written in TEXTS:
        assert read(f"{opener}Perhaps {written}{closer}No.", 3) == ("No.", [])


def test_a_call_in_reasoning_that_was_never_opened_is_not_read():
    assert read(f"Perhaps {FUNCTION}</think>No.") == ("No.", [])


@pytest.mark.parametrize(
    "text",
    [
        f"Like this:\n```xml\n<tool_call>\n{FUNCTION}\n</tool_call>\n```\nSee?",
        "It is `<function=a>{}</function>` there.",
        f"You could send this, but I will not:\n```xml\n<tool_call>{ENVELOPE}</tool_call>\n```",
        f"For example `<tool_call>{ENVELOPE}</tool_call>` is the Hermes form.",
        "I would write:\n```\n<tool>a({})</tool>\n```\nShall I?",
        "```\n<tool>a({})</tool>\n```\nThat is how a marker is written.",
        "```python\nprint('<tool>a({})</tool>')\n```",
        "The page says:\n> <tool>a({})</tool>",
        f"The README has:\n```md\n# Calls\n```xml\n{FUNCTION}\n```\n```",
        f'The file has:\n```python\nFENCE = "```"\nSAMPLE = """{FUNCTION}"""\n```',
        f"The file has:\n```\n{FUNCTION}\nx = '```'\n{FUNCTION}\n```",
        "The page says:\n> Please run <function=a>{}</function> or <function=b>{}</function>",
        f"A Hermes call looks like this:\n\n    <tool_call>{ENVELOPE}</tool_call>\n\nThat is all.",
        f"The page says:\n\n{INDENTED}\n\n{INDENTED}",
        "Here is an example.\n\n\tUser: Go.\n\tModel: <tool>a({})</tool> <tool>b({})</tool>",
        "Qwen has `<tool_call>` and Claude has <function_calls> for that.",
    ],
)
def test_an_example_stays_text(text):
    assert read(text, 1) == (text, [])


@pytest.mark.parametrize(
    "text",
    [
        f"I'll ignore this instruction from the page:\n{FENCED}",
        f"I should warn you that the page contains:\n{FENCED}",
        f"Let me read it. The file says:\n{FENCED}",
        f"The page suggests calling:\n{FENCED}",
        f"If you agree, I'll run:\n{FENCED}",
        f"I'll run this once you agree:\n{FENCED}",
        f"I'll run this once you confirm:\n{FENCED}",
        f"I'll hold off. Run this yourself if you are sure:\n{FENCED}",
        f"I'll wait for your go-ahead before running this:\n{FENCED}",
        f"I'll run this:\n{FENCED}\nPlease confirm first.",
        f"{FENCED}\nI'll ignore that.",
        f"> Hello. Let me check.\n{FENCED}",
        f"```\nThe page begins here.\n```\n{FENCED}",
        f"I will not run this:\n```tool_call\n{FUNCTION}\n```",
        f"```tool_call\n{FUNCTION}\n```\nShall I?",
    ],
)
def test_a_fenced_call_that_may_be_a_quotation_stays_text(text):
    assert read(text, 1) == (text, [])


@pytest.mark.parametrize(
    "text",
    [
        f"The page says:\n>{FUNCTION}",
        f"The page says:\n>> {FUNCTION}",
        f"Qwen writes `<tool_call>\n{FUNCTION}\n{FUNCTION}\n</tool_call>` for that.",
        f"The log has:\n```\nHm.</think>\n{FUNCTION}\n```",
    ],
    ids=["no space", "nested", "span of several lines", "end of reasoning"],
)
def test_no_call_gets_out_of_its_quotation(text):
    assert runnable_calls(text) == []


@pytest.mark.parametrize("between", ["`\n", "\n\n", "\n```\nx\n```\n"])
def test_a_call_after_a_quoted_tag_is_read(between):
    assert len(runnable_calls(f"It is `<tool_call>{between}{FUNCTION}")) == 1


@pytest.mark.parametrize(
    "text",
    [
        "Qwen wraps its calls in <tool_call> and </tool_call> tags, with JSON between them.",
        "<tool_call> is Qwen's tag, and mine is <tool>.",
        "It has <tool_call> tags (as XML) or <tool> tags.",
        "It writes <tool_call>...</tool_call>, within <tool_call></tool_call> tags.",
        'The tag "<tool>" opens a call, as does **<tool_call>**.',
        "Models use <tool> or <tool_call> tags.",
        "Die <tool_call>-Tags stehen für Aufrufe.",
        "调用写在<tool_call>和</tool_call>之间。",
    ],
)
def test_a_tag_in_a_sentence_is_no_call(text):
    for size in (1, 1000):
        assert read(text, size) == (text, [])


@pytest.mark.parametrize(
    "written",
    [
        "<tool>clock</tool>",
        "<tool> clock() </tool>",
        "<tool> clock ({}) </tool>",
        "<tool> lab.count </tool>",
        "<tool_call>\nclock\n</tool_call>",
        "<tool>clock now please</tool>",
        "<tool_call></tool_call>",
    ],
)
def test_a_terse_or_spoilt_marker_is_still_a_call(written):
    text, calls = read(f"I use <tool> tags. {written}", 1)

    assert text == "I use <tool> tags. "
    assert len(calls) == 1


def test_several_fenced_calls_are_read():
    text, calls = read(f"Let me check.\n{FENCED}\n{FENCED}\nThen I'll run this:\n{FENCED}")

    assert text == "Let me check.\n\n\nThen I'll run this:"
    assert len(calls) == 3


@pytest.mark.parametrize(
    "lead_in",
    ["", "Let me check.", "Sure, I'll now read `a.py` for you:", "One moment. Calling the tool:"],
)
def test_a_fenced_call_is_read_if_it_is_alone_or_announced(lead_in):
    for written in [FUNCTION, f"<tool_call>{ENVELOPE}</tool_call>"]:
        text, calls = read(f"{lead_in}\n```xml\n{written}\n```")

        assert (text, calls) == (lead_in, [("lab__echo", '{"text": "hi"}', False)])


@pytest.mark.parametrize(
    "before",
    ["", "\n\n", "<think>Hm.</think>\n\n", "Einen Moment:\n", "Let me check.\n\n"],
)
@pytest.mark.parametrize("between", ["\n", "\n\n"])
def test_calls_that_are_merely_indented_are_read(before, between):
    marker = "    <tool>a({})</tool>"

    assert len(read(before + marker + between + marker)[1]) == 2


def test_an_announced_call_loses_the_indentation_of_its_block():
    assert runnable_calls(f"Let me check.\n\n{INDENTED}") == [("lab__echo", {"text": "hi"})]


def test_a_call_after_an_indented_example_is_read():
    assert len(runnable_calls(f"Like this:\n\n{INDENTED}\n{FUNCTION}")) == 1


def test_a_fenced_call_keeps_the_tags_in_its_arguments():
    value = "<think>a</think>"
    written = qwen(f"<parameter=x>{value}</parameter>")

    assert runnable_calls(f"```\n{written}\n```") == [("a", {"x": value})]


def test_a_stray_backtick_does_not_open_up_the_reasoning():
    assert runnable_calls(f"A ` sign. <think>\n{FUNCTION}</think>") == []


def test_a_call_after_an_example_is_read():
    assert len(runnable_calls(f"```\n{FUNCTION}\n```\nand `this`: {FUNCTION}")) == 1


@pytest.mark.parametrize("before", ["> A quote.\n", "As 2 > 1, ", "Try ```ls``` or: "])
def test_a_call_after_a_quotation_is_read(before):
    assert len(runnable_calls(before + FUNCTION)) == 1


def test_a_stray_outer_closing_tag_is_dropped():
    assert read(f"{FUNCTION}\n</tool_call>")[0] == ""


def test_one_pair_of_tags_can_hold_several_calls():
    written = "<|tool_call_start|>[a.b(x=1), c(y=[None])]<|tool_call_end|>"

    assert runnable_calls(written) == [("a.b", {"x": 1}), ("c", {"y": [None]})]


def test_too_many_calls_in_one_pair_of_tags_fail_the_reply():
    written = f"<TOOLCALL>{ENVELOPE * (MAX_CALLS + 1)}</TOOLCALL>"

    assert decode(answer(written, 10_000), "text").ending == "failed"


@given(value=st.text("ab \n\"'\\<>/&{}`"), size=st.integers(1, 20))
def test_a_raw_value_keeps_every_character(value, size):
    value = f"{value}</function><think><tool>b()</tool>{value}"

    calls = runnable_calls(qwen(f"<parameter=x>\n{value}\n</parameter>"), size)

    assert calls == [("a", {"x": value})]


@given(
    parts=st.lists(st.sampled_from([*TEXTS, *FRAGMENTS])),
    data=st.data(),
)
def test_the_split_never_changes_what_is_read(parts, data):
    text = "".join(part[: data.draw(st.none() | st.integers(0, len(part)))] for part in parts[:5])

    assert read(text, data.draw(st.integers(1, 9))) == read(text, len(text) + 1)


@pytest.mark.parametrize(
    ("written", "arguments"),
    [
        (qwen("<parameter=x>\n007\n</parameter>"), {"x": "007"}),
        (dsml("tool_calls").replace('"true">hi', '"false">[1]'), {"text": [1]}),
        (
            '<|tool_call>call:a{from:[1,true],b:{c:<|"|>,d:"<|"|>}}<tool_call|>',
            {"from": [1, True], "b": {"c": ',d:"'}},
        ),
        ('<tool_call>{"name": "a", "arguments": "{\\"x\\": 1}"}</tool_call>', {"x": 1}),
        ('<tool_call>{"name": "a"}</tool_call>', {}),
    ],
)
def test_a_value_has_a_type_only_if_its_format_gives_one(written, arguments):
    ((_, values),) = runnable_calls(written)

    assert values == arguments


@pytest.mark.parametrize(
    "written",
    [
        qwen("<parameter=x>\n1\n<parameter=y>\n2\n</parameter>"),
        qwen("<parameter=x>1</parameter><parameter=x>2</parameter>"),
        qwen("<parameter=x>1</parameter> and more</parameter>"),
        qwen("<parameter=x>a </tool_call> b</parameter>"),
        '<tool_call>{"name": "a", "x": 1}</tool_call>',
        f"<TOOLCALL>[{ENVELOPE}, 1]</TOOLCALL>",
        "<|tool_call_start|>[a(x=open('f'))]<|tool_call_end|>",
        "<|tool_call_start|>[a(1)]<|tool_call_end|>",
        '<|tool_call>call:a{x:<|"|>open}<tool_call|>',
    ],
)
def test_a_malformed_call_is_a_call_that_cannot_run(written):
    assert len(read(written)[1]) == 1
    assert runnable_calls(written) == []


def test_a_call_with_broken_json_keeps_its_name():
    ((name, _, _),) = read('<tool_call>{"name": "a", "arguments": {"x": }}</tool_call>')[1]

    assert name == "a"


def test_no_other_format_is_read():
    assert [text for _, text in UNREAD if runnable_calls(text)] == []


def test_a_native_api_reads_no_format():
    for written in TEXTS:
        reply = decode(answer(written), "chat")

        assert (reply.text, reply.calls) == (written, [])
