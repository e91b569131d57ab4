"""Shrinking against made-up servers that refuse a body for one reason or another, in process."""

import json
import random
from types import SimpleNamespace

import pytest

from tests.devtools.why.shrinking.bodies import (
    APIS,
    BAD_PATTERN,
    add_bad_pattern,
    assert_well_formed,
    follow,
    history_of,
    make_body,
    make_tool,
)
from toolchat.config.schema import Profile
from toolchat.core import events as ev
from toolchat.devtools.why.shrinking import Shrinker, budget
from toolchat.devtools.why.shrinking.failures import read_words
from toolchat.dialects import DIALECTS
from toolchat.engine.trials import Trial
from toolchat.providers.refusal import RefusalError
from toolchat.util.masking import Masker

GRAMMAR = "Failed to initialize samplers: failed to parse grammar"
each_api = pytest.mark.parametrize("api", APIS)


class Sender:
    """Refuses a body with the message that `refuse` gives for it, if it gives one."""

    profile = Profile(base_url="http://127.0.0.1:1/v1")
    server = SimpleNamespace(place="here")

    def __init__(self, refuse):
        self.bodies = []
        self._refuse = refuse

    def prepare(self, dialect, body):
        return body

    async def send(self, dialect, body, subscriber, *, retries):
        self.bodies.append(body)
        message = self._refuse(body)
        sent = ev.RequestSent(url="http://here", api=dialect.name, model="", first_call=1, body=[])
        return Trial(
            records=[ev.Record(0, sent)],
            reply=ev.ReplyEnded(),
            refusal=RefusalError(400, message, message) if message else None,
            has_answered=True,
        )


@pytest.fixture(autouse=True)
def accepted_bodies_have_sound_replies(monkeypatch):
    read = budget.read_failures
    monkeypatch.setattr(
        budget, "read_failures", lambda trial, body: read(trial, body) if trial.refusal else []
    )


async def shrink(api, body, refuse, **options):
    sender = Sender(refuse)
    result = await Shrinker(sender, DIALECTS[api], body, Masker({}), **options).run()
    assert result.sent == len(sender.bodies)
    return result, sender.bodies


def refusing(*needles, message=GRAMMAR):
    return lambda body: all(needle in json.dumps(body) for needle in needles) and message


def pointed_at(body, result):
    return [follow(body, diagnosis.pointer) for diagnosis in result.diagnoses]


@each_api
@pytest.mark.parametrize("seed", range(2))
async def test_one_keyword_in_sixty_tools_is_found_with_well_formed_requests(api, seed):
    body = make_body(api)
    add_bad_pattern(api, body, random.Random(f"{api}{seed}").randrange(60))
    result, sent = await shrink(api, body, refusing("3000"))

    assert pointed_at(body, result) == [BAD_PATTERN]
    assert len(history_of(result.smallest)) == 1
    assert len(result.smallest["tools"]) == 1
    assert result.sent <= 25
    assert len({json.dumps(each) for each in sent}) == len(sent)
    for each in sent:
        assert_well_formed(each)


@each_api
@pytest.mark.parametrize("seed", range(2))
async def test_two_keywords_that_fail_only_together_are_both_found(api, seed):
    first, second = random.Random(f"{api}{seed}").sample(range(60), 2)
    body = make_body(api)
    add_bad_pattern(api, body, first)
    body["tools"][second] = make_tool(api, "other", day={"type": "string", "format": "date"})
    result, _ = await shrink(api, body, refusing("3000", '"date"'))

    assert sorted(pointed_at(body, result)) == [BAD_PATTERN, "date"]
    assert result.outcome == "shrunk"


@each_api
@pytest.mark.parametrize("seed", range(3))
async def test_a_result_that_fails_with_one_tool_is_found_and_keeps_its_call(api, seed):
    chance = random.Random(f"{api}{seed}")
    text = f"Result {chance.randrange(5)}{chance.choice('ab')}."
    name = f"tool_{chance.randrange(1, 20)}"
    body = make_body(api, tools=20)
    result, sent = await shrink(api, body, refusing(text, f'"{name}"'))

    tool, found_text = pointed_at(body, result)
    assert tool.get("function", tool)["name"] == name
    assert found_text == text
    assert json.dumps(result.smallest).count("Question") == 1
    for each in sent:
        assert_well_formed(each)


@each_api
async def test_too_many_tools_make_one_finding(api):
    def refuse(body):
        count = len(body.get("tools", ()))
        return count > 40 and f"Expected at most 40 tools, but got {count}."

    result, _ = await shrink(api, make_body(api), refuse)
    assert [diagnosis.pointer for diagnosis in result.diagnoses] == ["/tools"]
    assert len(result.smallest["tools"]) == 41
    assert result.outcome == "shrunk"


async def test_a_request_that_is_too_long_is_searched_at_one_level_only():
    def refuse(body):
        return len(json.dumps(body)) > 20_000 and "Too long."

    result, sent = await shrink("chat", make_body("chat", tools=3, turns=64), refuse)
    assert [each.pointer for each in result.diagnoses] == ["/messages"]
    assert result.outcome == "shrunk"
    assert len([body for body in sent if not refuse(body)]) <= 20


@each_api
@pytest.mark.parametrize("has_text", [True, False])
async def test_a_block_that_the_server_does_not_know_is_found(api, has_text):
    text = {"type": "input_text" if api == "responses" else "text", "text": "Look."}
    video = {"type": "video_url", "video_url": {"url": "a.mp4"}}
    body = make_body(api, tools=0, turns=0)
    history_of(body)[0]["content"] = [text, video] if has_text else [video]
    result, sent = await shrink(api, body, refusing("a.mp4"))
    assert pointed_at(body, result) == [video]
    assert all(history_of(each)[0]["content"] for each in sent)


async def test_a_long_text_loses_the_lines_that_the_failure_does_not_need():
    body = make_body("chat", tools=0, turns=0)
    body["messages"][0]["content"] = "".join(f"Line {number}.\n" for number in range(100))
    result, _ = await shrink("chat", body, refusing("Line 17.", "Line 71."))
    assert [each.pointer for each in result.diagnoses] == ["/messages/0/content"]
    assert result.smallest["messages"][0]["content"] == "Line 17.\nLine 71.\n"


async def test_a_character_in_a_long_line_is_quoted():
    body = make_body("chat", tools=0, turns=0)
    body["messages"][0]["content"] = "word " * 800 + "\0" + "word " * 800
    result, _ = await shrink("chat", body, refusing("u0000"))
    [diagnosis] = result.diagnoses
    assert "\\u0000" in diagnosis.problem
    assert len(result.smallest["messages"][0]["content"]) < 100


async def test_a_cause_that_breaks_a_rule_is_reported_in_the_rules_words():
    body = make_body("chat", tools=2, turns=3)
    del body["messages"][8]
    result, _ = await shrink("chat", body, refusing('"c1b"'))
    [diagnosis] = result.diagnoses
    assert (diagnosis.rule, follow(body, diagnosis.pointer)["id"]) == ("missing-result", "c1b")
    assert "c1b" in result.report.partition("To reproduce")[0]


async def test_a_keyword_is_named_with_its_tool():
    body = make_body("chat", tools=3, turns=0)
    add_bad_pattern("chat", body, 2)
    result, _ = await shrink("chat", body, refusing("3000"))
    assert "the keyword `pattern` in the tool `tool_2`." in result.report


async def test_two_neighbours_are_not_taken_for_a_crowd():
    body = make_body("chat", tools=20)
    result, _ = await shrink("chat", body, refusing('"tool_12"', '"tool_13"'))
    assert sorted(each.pointer for each in result.diagnoses) == ["/tools/12", "/tools/13"]


async def test_when_any_tool_fails_the_first_is_not_blamed_for_itself():
    result, _ = await shrink("chat", make_body("chat", tools=5), refusing('"tools"'))
    assert "needs a tool, such as" in result.diagnoses[0].problem


@each_api
@pytest.mark.parametrize("limit", [1, 2, 5, 11])
async def test_a_small_budget_is_kept_and_what_is_left_still_fails(api, limit):
    body = make_body(api, tools=20)
    add_bad_pattern(api, body, 13)
    result, _ = await shrink(api, body, refusing("3000"), budget=limit)

    assert result.outcome == "budget"
    assert result.sent <= limit
    assert "3000" in json.dumps(result.smallest)
    assert result.diagnoses


@each_api
async def test_a_keyword_in_a_definition_keeps_its_reference_and_is_one_finding(api):
    body = make_body(api, tools=1)
    result, _ = await shrink(api, body, refusing("minLength", "$ref"))
    [diagnosis] = result.diagnoses
    assert diagnosis.pointer.endswith("/$defs/Address/properties/city/minLength")
    assert_well_formed(result.smallest)


@each_api
async def test_a_forced_choice_never_outlives_its_tool(api):
    choices = {
        "chat": {"type": "function", "function": {"name": "tool_3"}},
        "responses": {"type": "function", "name": "tool_3"},
        "messages": {"type": "tool", "name": "tool_3"},
    }
    body = make_body(api, tools=8, turns=0, tool_choice=choices[api])
    result, sent = await shrink(api, body, refusing("tool_choice"))
    assert [each.pointer for each in result.diagnoses] == ["/tools/3", "/tool_choice"]
    for each in sent:
        assert_well_formed(each)


async def test_a_strict_schema_stays_strict_while_it_shrinks():
    schema = {
        "type": "object",
        "properties": {"a": {"type": "string", "format": "uri"}, "b": {"type": "string"}},
        "required": ["a", "b"],
        "additionalProperties": False,
    }
    tool = {"type": "function", "function": {"name": "go", "strict": True, "parameters": schema}}
    body = make_body("chat", tools=0, turns=0) | {"tools": [tool]}
    result, _ = await shrink("chat", body, refusing("strict", "uri"))
    left = result.smallest["tools"][0]["function"]["parameters"]
    assert (left["required"], left["additionalProperties"]) == (["a"], False)


async def test_the_tool_that_the_error_points_at_is_tried_first():
    def refuse(body):
        found = [at for at, tool in enumerate(body.get("tools", ())) if "3000" in json.dumps(tool)]
        return found and f"tools.{found[0]}.input_schema: JSON schema is invalid"

    body = make_body("messages", turns=0)
    add_bad_pattern("messages", body, 41)
    _, sent = await shrink("messages", body, refuse)
    assert sent[2]["tools"] == [body["tools"][41]]


async def test_another_refusal_is_not_the_same_failure():
    def refuse(body):
        return GRAMMAR if "3000" in json.dumps(body) else "Something else is wrong."

    body = make_body("chat", tools=8)
    add_bad_pattern("chat", body, 5)
    result, _ = await shrink("chat", body, refuse)
    assert pointed_at(body, result) == [BAD_PATTERN]


async def test_pointers_count_the_hosted_tools_that_were_never_sent():
    body = make_body("responses", tools=4)
    add_bad_pattern("responses", body, 2)
    body["tools"].insert(0, {"type": "web_search"})
    result, sent = await shrink("responses", body, refusing("3000"))
    assert pointed_at(body, result) == [BAD_PATTERN]
    assert "web_search" not in json.dumps(sent)


async def test_no_trial_goes_without_the_fields_that_keep_it_private():
    body = make_body("chat", tools=0, store=False, provider={"data_collection": "deny"})
    result, sent = await shrink("chat", body, refusing("temperature"))
    assert [each.pointer for each in result.diagnoses] == ["/temperature"]
    assert all(each["store"] is False and "provider" in each for each in sent)


async def test_a_body_with_a_fault_that_the_original_lacked_is_not_sent():
    result = {"type": "function_call_output", "call_id": "held", "output": "Done."}
    body = {"model": "mock", "previous_response_id": "resp_1", "input": [result]}
    _, sent = await shrink("responses", body, refusing("mock"))
    assert all("previous_response_id" in each for each in sent)


async def test_a_property_that_another_refers_to_does_not_go_alone():
    body = make_body("chat", tools=0, turns=0)
    body["tools"] = [make_tool("chat", "go", twin={"$ref": "#/properties/id"})]
    result, _ = await shrink("chat", body, refusing("twin"))
    assert list(result.smallest["tools"][0]["function"]["parameters"]["properties"]) == [
        "id",
        "twin",
    ]


async def test_when_every_request_is_refused_no_part_of_it_is_blamed():
    result, _ = await shrink("chat", make_body("chat", tools=3), lambda _: "No such deployment.")
    [diagnosis] = result.diagnoses
    assert diagnosis.pointer == ""
    assert "barest request" in diagnosis.problem


async def test_a_field_for_streams_is_not_mistaken_for_a_fault_of_streaming():
    body = make_body("chat", tools=0, stream_options={"include_usage": True})
    result, _ = await shrink("chat", body, refusing("stream_options"))
    assert [(each.culprit, each.pointer) for each in result.diagnoses] == [
        ("app", "/stream_options")
    ]


async def test_whole_replies_are_kept_short_and_the_smallest_has_its_own_limit():
    body = make_body("messages", tools=8, stream=False)
    add_bad_pattern("messages", body, 5)
    result, sent = await shrink("messages", body, refusing("3000"))
    accepted = [each for each in sent if "3000" not in json.dumps(each)]
    assert {each["max_tokens"] for each in accepted} == {16}
    assert result.smallest["max_tokens"] == 1000


async def test_a_field_that_the_api_needs_is_blamed_if_the_error_names_it():
    result, _ = await shrink("chat", make_body("chat", tools=2), lambda _: "Unknown model.")
    assert [each.pointer for each in result.diagnoses] == ["/model"]


async def test_a_limit_that_the_api_needs_is_blamed_if_a_lower_one_is_accepted():
    def refuse(body):
        return body["max_tokens"] > 500 and "Bad request."

    result, _ = await shrink("messages", make_body("messages", tools=2), refuse)
    assert [(each.culprit, each.pointer) for each in result.diagnoses] == [("app", "/max_tokens")]


async def test_a_limit_that_is_the_cause_is_found_though_replies_are_capped():
    body = make_body("chat", tools=2, stream=False, max_tokens=500)
    result, _ = await shrink("chat", body, refusing("max_tokens"))
    assert [each.pointer for each in result.diagnoses] == ["/max_tokens"]


@each_api
@pytest.mark.parametrize("seed", range(4))
async def test_a_damaged_body_shrinks_without_an_error(api, seed):
    chance = random.Random(f"{api}{seed}")
    body = json.loads(json.dumps(make_body(api, tools=2, turns=2)))
    for _ in range(8):
        holder = chance.choice([body["tools"], history_of(body)])
        while True:
            key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not isinstance(holder[key], dict | list) or not holder[key] or chance.random() < 0.3:
                break
            holder = holder[key]
        holder[key] = chance.choice([None, 7, "x", [], {}, [[]], {"type": []}, True])

    whole = len(json.dumps(DIALECTS[api].strip_hosted_tools(body)[0]))
    result, _ = await shrink(api, body, lambda each: len(json.dumps(each)) > whole * 0.8 and "No.")
    assert result.has_failed
    pointed_at(body, result)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("messages.12: no result for toolu_abc, toolu_x", "messages.2: no result for toolu_q"),
        ("Too long: 9,041 tokens (req_aB)", "Too long: 8200 tokens (req_Zz)"),
        ('Unrecognized schema: {"a": {"b": 1}, "c": 2}', 'Unrecognized schema: {"a": {}}'),
        ("[{'msg': 'Bad', 'input': {'one': 1}}]", "[{'msg': 'Bad', 'input': [{'two': 'cut sho"),
        (
            'Failed to parse tools: no name; tools = [{"x',
            "Failed to parse tools: no name; tools = []",
        ),
        ("tools[1]: unknown const. tools[2]: unknown const.", "tools[0]: unknown const."),
    ],
)
def test_messages_that_differ_in_what_shrinking_changes_are_the_same(first, second):
    assert read_words(first) == read_words(second)


def test_messages_inside_json_still_differ():
    assert read_words('{"msg": "Field required"}') != read_words('{"msg": "Not permitted"}')
