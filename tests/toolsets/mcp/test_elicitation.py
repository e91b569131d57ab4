"""A server's questions to the user."""

import asyncio
import json
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from mcp.types import ElicitRequestFormParams, ElicitRequestURLParams, ElicitResult

from tests.support.environment import KEY
from tests.support.real_servers import find_program
from tests.support.waiting import until
from toolchat.config.schema import McpServer
from toolchat.core.errors import CallError
from toolchat.core.forms import FormAnswer
from toolchat.toolsets.console import Console
from toolchat.toolsets.mcp import elicitation
from toolchat.toolsets.mcp.elicitation import Elicitor
from toolchat.util import browser
from toolchat.util.masking import MASK

SERVER = str(Path(__file__).with_name("asking_server.py"))
BOTH_ERAS = pytest.mark.parametrize("era", ["legacy", "modern"])
NAME = {"name": {"type": "string"}}
SIZE = {"size": {"type": "integer", "default": 2}}
URL = "https://pay.example/checkout?id=7"


def question(properties=NAME, required=(), message="Who?"):
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return {"message": message, "requestedSchema": schema}


def form(*arguments, **options):
    return ElicitRequestFormParams.model_validate(question(*arguments, **options))


def page(url=URL):
    return ElicitRequestURLParams(message="Pay.", url=url, elicitation_id="1")


class User:
    """Gives the answers in turn, and then leaves the form open."""

    def __init__(self):
        self.forms = []
        self.open_count = 0
        self._answers = asyncio.Queue()

    def will(self, action, **values):
        self._answers.put_nowait(FormAnswer(action, values))

    async def __call__(self, form):
        self.forms.append(form)
        self.open_count += 1
        try:
            return await self._answers.get()
        finally:
            self.open_count -= 1


@pytest.fixture
def user(tools):
    tools.environment.forms.filler = User()
    return tools.environment.forms.filler


@pytest.fixture
def notices():
    return []


@pytest.fixture
def elicitor(tools, notices):
    console = Console(lambda event: notices.append(event.text))
    return Elicitor("shop", replace(tools.environment, console=console))


@pytest.fixture
def opened(monkeypatch):
    urls = []
    monkeypatch.setattr(browser, "_open", lambda url, _: not urls.append(url))
    return urls


async def connect(tools, era):
    tools.servers = {"shop": McpServer(command=sys.executable, args=["-I", SERVER, era])}
    await tools.load()


async def start_asking(tools, user):
    calling = asyncio.create_task(tools.text("shop.ask", question=question()))
    await until(lambda: user.open_count)
    return calling


# With a server


@BOTH_ERAS
async def test_the_users_answer_reaches_the_server(tools, user, era):
    await connect(tools, era)
    user.will("accept", name="Ada")
    answer = json.loads(await tools.text("shop.ask", question=question()))
    assert answer == {"action": "accept", "content": {"name": "Ada"}}
    assert user.forms[0].server == "shop"


@BOTH_ERAS
async def test_stopping_a_call_closes_its_form(tools, user, era):
    await connect(tools, era)
    calling = await start_asking(tools, user)
    calling.cancel()
    await until(lambda: not user.open_count)


@BOTH_ERAS
async def test_a_servers_death_closes_its_form(tools, user, era):
    await connect(tools, era)
    calling = await start_asking(tools, user)
    await tools.error("shop.end")
    await until(lambda: not user.open_count)
    with pytest.raises(CallError):
        await calling


async def test_a_server_can_take_its_question_back(tools, user):
    await connect(tools, "legacy")
    calling = await start_asking(tools, user)
    await tools.text("shop.retract")
    assert await calling == '"retracted"'
    await until(lambda: not user.open_count)


async def test_a_call_that_needs_a_visit_is_sent_again_after_it(tools, user, opened):
    await connect(tools, "legacy")
    user.will("accept")
    user.will("accept")
    assert await tools.text("shop.ask", pages=[page().model_dump(by_alias=True)]) == '"visited"'
    await until(lambda: opened == [URL])


async def test_without_the_visit_the_call_fails_and_the_model_gets_no_address(tools, user):
    await connect(tools, "legacy")
    user.will("decline")
    error = await tools.error("shop.ask", pages=[page().model_dump(by_alias=True)])
    assert "they have not done so" in str(error)
    assert "pay.example" not in str(error)


async def test_a_retried_request_waits_until_the_user_has_finished_on_the_page(tools, user, opened):
    await connect(tools, "modern")
    user.will("accept")
    asked = {"mode": "url", "message": "Pay.", "url": URL}
    calling = asyncio.create_task(tools.text("shop.ask", question=asked))
    await until(lambda: opened and len(user.forms) == 2)
    assert user.forms[1].visit.is_under_way
    user.will("accept")
    assert json.loads(await calling) == {"action": "accept"}


async def connect_booking(tools):
    script = str(Path(__file__).with_name("booking_server.py"))
    tools.servers = {"shop": McpServer(command=sys.executable, args=["-P", script])}
    await tools.load()


async def test_an_sdk_tool_that_asks_midway_runs_again_if_the_user_agrees(tools, user):
    await connect_booking(tools)
    user.will("accept", name="Ada")
    assert "Ada" in await tools.text("shop.before")
    user.will("accept")
    user.will("accept", name="Bo")
    assert "Bo" in await tools.text("shop.midway")
    assert "done a second time" in user.forms[1].message


async def test_an_sdk_tool_that_asks_midway_otherwise_works_from_the_next_call(tools, user):
    await connect_booking(tools)
    user.will("decline")
    user.will("accept", name="Bo")
    assert "in a later turn" in str(await tools.error("shop.midway"))
    assert "Bo" in await tools.text("shop.midway")


async def test_with_nobody_to_ask_no_call_runs_again(elicitor):
    assert not await elicitor.offer_second_run("shop.midway")


@pytest.mark.real
async def test_the_reference_servers_form_has_no_field_that_is_refused(tools, user):
    command = str(find_program("mcp-server-everything"))
    tools.servers = {"all": McpServer(command=command, args=["stdio"])}
    await tools.load()
    user.will("accept", name="Ada", titledMultipleSelectEnum=["fish-2"])
    await until(lambda: any("elicitation" in spec.name for spec in tools.catalog.tools))
    assert "fish-2" in await tools.text("all.trigger-elicitation-request")


# Timeouts


async def test_a_timeout_stands_still_while_a_form_is_open_and_then_goes_on(elicitor, user):
    async with asyncio.timeout(1000) as timeout:
        deadline = timeout.when()
        with elicitor.attending(timeout):
            answering = asyncio.create_task(elicitor.answer(None, form()))
            await until(lambda: user.open_count)
            assert timeout.when() is None
            user.will("decline")
            await answering
            assert deadline < timeout.when() < asyncio.get_running_loop().time() + 1000


async def test_a_timeout_stands_still_behind_another_servers_form(tools, elicitor, user):
    other = asyncio.create_task(Elicitor("other", tools.environment).answer(None, form()))
    await until(lambda: user.open_count)
    async with asyncio.timeout(1000) as timeout:
        with elicitor.attending(timeout):
            answering = asyncio.create_task(elicitor.answer(None, form()))
            await until(lambda: timeout.when() is None)
            assert [each.server for each in user.forms] == ["other"]
            user.will("decline")
            user.will("decline")
            await asyncio.gather(other, answering)


async def test_a_question_that_comes_after_a_stop_is_not_shown(elicitor, user):
    user.will("accept")
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(0) as timeout:
            with elicitor.attending(timeout):
                await asyncio.Event().wait()
    assert await elicitor.answer(None, form()) == ElicitResult(action="cancel")


# With nobody to ask


async def test_defaults_that_fill_the_required_fields_are_sent(elicitor, notices):
    answer = await elicitor.answer(None, form(NAME | SIZE, ["size"]))
    assert answer == ElicitResult(action="accept", content={"size": 2})
    assert 'nobody to ask, so its defaults were sent: {"size": 2}' in notices[0]


async def test_a_required_field_with_no_default_declines(elicitor, notices):
    assert (await elicitor.answer(None, form(NAME | SIZE, ["name"]))).action == "decline"
    assert 'there is no default for "name"' in notices[0]


@pytest.mark.parametrize(
    "properties",
    [
        {},
        {"sure": {"type": "boolean"}},
        {"note": {"type": "string", "default": None}},
        {"sure": {"type": "boolean", "default": "yes"}},
    ],
    ids=["no fields", "no default", "a null default", "an unfit default"],
)
async def test_a_bare_confirmation_is_never_a_yes(elicitor, properties):
    assert (await elicitor.answer(None, form(properties))).action == "decline"


async def test_a_page_is_named_but_not_opened(elicitor, notices, opened):
    assert (await elicitor.answer(None, page())).action == "decline"
    assert f"this page was not opened: {URL}" in notices[0]
    assert opened == []


# Pages


@pytest.mark.parametrize("action", ["decline", "cancel"])
async def test_a_page_opens_only_on_a_yes(elicitor, user, opened, action):
    user.will(action)
    user.will("accept")
    assert (await elicitor.answer(None, page(f"{URL}8"))).action == action
    assert await elicitor.answer(None, page()) == ElicitResult(action="accept")
    await until(lambda: URL in opened)
    assert opened == [URL]


async def test_a_page_that_is_not_on_the_web_is_refused_unseen(elicitor, user):
    user.will("decline")
    assert "not a valid http or https" in (await elicitor.answer(None, page("file:///x"))).message
    assert user.forms == []


async def test_with_no_browser_the_user_is_given_the_address(elicitor, user, notices, monkeypatch):
    monkeypatch.setattr(browser, "_open", lambda *_: False)
    user.will("accept")
    await elicitor.answer(None, page())
    await until(lambda: f"No browser opened. Open this yourself: {URL}" in notices)


# Limits


async def test_an_answer_that_breaks_the_schema_is_not_sent(elicitor, user):
    user.will("accept", size="large")
    assert 'does not fit "size"' in (await elicitor.answer(None, form(SIZE))).message


async def test_too_many_questions_at_once_are_refused(elicitor, user):
    count = elicitation.MAX_WAITING + 1
    answering = [asyncio.create_task(elicitor.answer(None, form())) for _ in range(count)]
    await until(answering[-1].done)
    assert "10 others already wait" in answering[-1].result().message
    elicitor.withdraw()
    assert {answer.action for answer in await asyncio.gather(*answering[:-1])} == {"cancel"}


async def test_a_flood_is_refused_with_one_notice(elicitor, notices):
    answers = [await elicitor.answer(None, form()) for _ in range(elicitation.MAX_PER_MINUTE + 5)]
    assert "the limit is 60 questions in a minute" in answers[-1].message
    assert len(notices) == elicitation.MAX_PER_MINUTE + 1


@pytest.mark.parametrize(
    ("params", "reason"),
    [
        (form(message="x" * 20_001), "message is longer than 20,000"),
        (form({"a": {"type": "string", "title": "x" * 100_000}}), "schema is longer than 100,000"),
        (page(URL + "x" * 8000), "address is longer than 8,000"),
    ],
    ids=["message", "schema", "address"],
)
async def test_a_huge_question_is_refused(elicitor, params, reason):
    assert reason in (await elicitor.answer(None, params)).message


# The record


async def test_the_record_has_no_key_and_no_secret(elicitor, user, notices):
    user.will("accept", name=KEY, password="short")
    properties = NAME | {"password": {"type": "string"}}
    await elicitor.answer(None, form(properties, message=f"Is {KEY} yours?"))
    sent = json.dumps({"name": MASK, "password": MASK})
    assert notices == [f'The MCP server shop asked "Is {MASK} yours?". You sent {sent}.']


@BOTH_ERAS
async def test_a_short_secret_is_in_no_frame_that_is_sent(tools, user, era):
    await connect(tools, era)
    user.will("accept", password='é"pin')
    await tools.text("shop.ask", question=question({"password": {"type": "string"}}))
    sent = str([line.text for line in tools.catalog.servers["shop"].traffic if line.kind == "sent"])
    assert "pin" not in sent
    assert f'"password":"{MASK}"' in sent


async def test_a_secret_that_was_left_empty_is_recorded_so(elicitor, user, notices):
    user.will("accept", password="")
    await elicitor.answer(None, form({"password": {"type": "string", "default": ""}}))
    assert '{"password": ""}' in notices[0]


async def test_a_secret_that_was_typed_is_masked_from_then_on(tools, elicitor, user):
    user.will("accept", api_key="typed-into-a-form")
    await elicitor.answer(None, form({"api_key": {"type": "string"}}))
    assert tools.environment.masker.mask("typed-into-a-form") == MASK
