"""What the gate forgives is recorded, and is judged as what really runs."""

import html
import json

import pytest

from tests.engine.support import say
from tests.support.server import answer, asking
from tests.support.world import approve
from toolchat.core import events as ev

BOOKING = '''
from typing import Annotated
from pydantic import WithJsonSchema

@tool(effect="irreversible")
def book(
    seats: int,
    quiet: bool = False,
    code: Annotated[str, WithJsonSchema({"type": "string", "pattern": "^(?!x)"})] = "",
) -> str:
    """Book seats."""
    return repr((seats, quiet, code))
'''
STRICT = '''
from typing import Literal
from pydantic import BaseModel, ConfigDict, StrictInt

class Seat(BaseModel):
    model_config = ConfigDict(strict=True)
    window: bool

@tool(effect="read")
def hold(row: StrictInt = 0, seat: Seat | None = None, deck: Literal[1, 2] = 1) -> str:
    """Hold a seat."""
    return repr((row, deck))
'''
SCHEMA_MEND = "code: moved a pattern that servers refuse into the description"


@pytest.fixture(autouse=True)
def desk(world):
    world.plugin("desk.py", BOOKING)


async def book(world, arguments, name="desk__book", **options):
    conversation = await world.conversation(approve, **options)
    [result] = await world.turn(conversation, (name, arguments))
    return result


async def test_each_mend_is_in_the_record(world):
    result = await book(world, {"seats": "6", "quiet": "yes"}, "functions__desk__book")

    [ready] = world.events_of(ev.CallReady)
    assert result == "(6, True, '')"
    assert ready.mends == [
        'read the name "functions__desk__book" as desk.book',
        'seats: read "6" as 6',
        'quiet: the tool converted "yes" to true',
    ]
    assert ready.schema_mends == [SCHEMA_MEND]


@pytest.mark.parametrize(
    ("arguments", "argument_mends"),
    [({"quiet": None}, ["quiet: left out, since it was null"]), ('{"seats', [])],
)
async def test_an_invalid_call_keeps_its_mends(world, arguments, argument_mends):
    result = await book(world, arguments, "functions__desk__book", strict=False)

    [ended] = world.events_of(ev.CallEnded)
    assert ended.state == "invalid"
    assert ended.mends == ['read the name "functions__desk__book" as desk.book', *argument_mends]
    assert ended.schema_mends == [SCHEMA_MEND]
    assert "mend" not in result


async def test_a_tidy_call_has_no_mends(world):
    await book(world, {"seats": 6, "code": "007"})

    [ready] = world.events_of(ev.CallReady)
    assert ready.mends == []


@pytest.mark.parametrize(
    ("strict", "mends"), [(True, []), (False, ["quiet: left out, since it was null"])]
)
async def test_a_null_is_a_mend_only_without_strict_mode(world, strict, mends):
    await book(world, {"seats": 6, "quiet": None}, strict=strict)

    [ready] = world.events_of(ev.CallReady)
    assert ready.mends == mends


async def test_the_user_approves_the_mended_call(world):
    await book(world, {"seats": "6", "quiet": 1}, "desk__book<|channel|>commentary")

    [request] = world.approval_requests
    assert request.call.spec.name == "desk.book"
    assert json.dumps(request.call.values) == '{"seats": 6, "quiet": true, "code": ""}'


async def test_a_deny_rule_holds_for_a_mended_name(world):
    result = await book(world, {"seats": 6}, "default_api.desk__book", deny=("desk.book",))

    assert result.startswith("[error] denied")
    assert world.approval_requests == []


@pytest.mark.parametrize("arguments", [{"row": "6"}, {"seat": {"window": "true"}}])
async def test_a_plugins_strict_type_takes_no_string(world, arguments):
    world.plugin("train.py", STRICT)

    assert "Input should be a valid" in await book(world, arguments, "train__hold")


async def test_a_number_of_an_enum_is_read_beside_a_strict_type(world):
    world.plugin("train.py", STRICT)

    assert await book(world, {"row": 6, "deck": "2"}, "train__hold") == "(6, 2)"


async def test_a_format_with_no_types_can_call_a_strict_plugin(world):
    world.plugin("train.py", STRICT)
    written = "<function=train.hold><parameter=row>6</parameter></function>"
    world.server.play(answer(written), answer("ok"))

    await say(world, await world.conversation(approve, api="text"))

    [ended] = world.events_of(ev.CallEnded)
    assert ended.result == "(6, 1)"


@pytest.mark.parametrize("code", ["valid", ["invalid"]])
def test_run_and_the_exports_tell_of_mends(world, code):
    world.server.play(asking(("tool__desk__book", {"seats": 6, "code": code})), answer("ok"))

    ran = world.cli("run", "go", *world.on_mock, "--allow", "desk.book")
    [session] = json.loads(world.cli("sessions", "list", "--json").stdout)
    shown = world.cli("sessions", "show", session["id"])
    exported = world.cli("sessions", "export", session["id"], "--format", "markdown")
    page = world.cli("sessions", "export", session["id"], "--format", "html")

    for text in (ran.stderr, shown.stdout, exported.stdout, html.unescape(page.stdout)):
        assert 'mended: read the name "tool' in text
        assert f"schema mended: {SCHEMA_MEND}" in text


def test_show_tells_of_a_mended_schema_beside_its_json(world):
    assert SCHEMA_MEND in world.cli("tools", "show", "desk.book").stderr


def test_lint_tells_of_a_mended_schema(world):
    assert SCHEMA_MEND in world.cli("tools", "lint").stdout


def test_a_typed_call_tells_of_its_mends(world):
    done = world.cli("tools", "call", "desk.book", '{"seats": "6"}')

    assert 'mended: seats: read "6" as 6' in done.stderr
