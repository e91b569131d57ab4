"""Rules, repeats and the dialog judge what a real plugin will be given."""

import pytest

from tests.support.world import deny

PLUGIN = """
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Annotated
from uuid import uuid4

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr


class Env(Enum):
    PROD = "prod"
    TEST = "test"


class Target(BaseModel):
    env: Env = Env.PROD
    region: str = Field("eu", exclude=True)
    owner: str = Field("", alias="ownedBy")


class Log(BaseModel):
    model_config = ConfigDict(frozen=True)
    file: WorkspacePath = Path(".env")


@dataclass
class Job:
    command: ShellCommand = "rm data"
    files: list[WorkspacePath] = field(default_factory=lambda: [Path("made.txt")])


@dataclass
class Order:
    amount: int
    rush: bool = False
    id: str = field(default_factory=lambda: uuid4().hex)


@tool
def order(order: Order):
    return "ordered"


@tool
def purge(name: str, keep: list[str] = Field(default_factory=lambda: ["backups"])):
    return "purged"


@tool
def put(files: dict[str, str]):
    return "put"


class Handle:
    pass


@tool
def deploy(env: str = "prod", force: bool = False):
    return env


@tool
def release(targets: list[Target]):
    return "released"


@tool
def send(to: list[str], headers: dict[str, str] = Field(default_factory=dict)):
    return "sent"


@tool
def attach(to: str, file: WorkspacePath):
    return "sent"


@tool
def rename(env: Annotated[str, AfterValidator(lambda env: {"live": "prod"}.get(env, env))]):
    return env


@tool
def unlock(word: SecretStr, token: SecretStr = SecretStr("the plugin's own")):
    return "unlocked"


@tool
def charge(
    amount: Decimal,
    tip: float = 0,
    tags: set[str] = set(),
    key: str = Field(default_factory=lambda: uuid4().hex),
    at: datetime | None = None,
    handle: Annotated[str, AfterValidator(lambda name: Handle())] = "",
):
    return "charged"


@tool(effect="read")
def tail(log: Log = Log()):
    return str(log.file)


@tool
def start(job: Job):
    return str(job.files[0])
"""


@pytest.fixture
def play(world):
    world.plugin("ops.py", PLUGIN)

    async def play(*calls, approver=None, **options):
        conversation = await world.conversation(approver, tools=(), **options)
        return await world.turn(conversation, *calls)

    return play


@pytest.mark.parametrize(
    ("pattern", "tool", "arguments"),
    [
        ("prod", "deploy", {}),
        ("prod", "deploy", {"env": None}),
        ("prod", "rename", {"env": "live"}),
        ("live", "rename", {"env": "live"}),
        ("prod", "release", {"targets": [{"env": "test"}, {}]}),
        ("eu", "release", {"targets": [{"env": "test"}]}),
        ("*@corp.com", "send", {"to": ["boss@corp.com"]}),
        ("*@corp.com", "send", {"to": [], "headers": {"Cc": "boss@corp.com"}}),
        ("Bcc", "send", {"to": [], "headers": {"Bcc": "ada"}}),
        ("*@corp.com", "attach", {"to": "boss@corp.com", "file": "a"}),
        ("true", "deploy", {"env": "test", "force": "yes"}),
        ("100", "charge", {"amount": "1e2"}),
        ("rm *", "start", {"job": {}}),
        ("made.txt", "start", {"job": {"command": "ls"}}),
    ],
)
async def test_a_deny_rule_sees_what_will_run(play, pattern, tool, arguments):
    rules = {"allow": ("ops.*",), "deny": (f"ops.*({pattern})",)}

    [result] = await play((f"ops.{tool}", arguments), **rules)

    assert result == f"[error] denied: rule ops.*({pattern}) (--deny)"


async def test_a_deny_rule_takes_no_field_name_for_a_value(play):
    rules = {"allow": ("ops.*",), "deny": ("ops.*(region)", "ops.*(prod)")}

    assert await play(("ops.release", {"targets": [{"env": "test"}]}), **rules) == ["released"]


@pytest.mark.parametrize(
    ("rule", "arguments", "runs"),
    [
        ("deploy(test)", {"env": "test"}, True),
        ("deploy(test)", {"env": "test", "force": False}, True),
        ("deploy(test)", {"env": "test", "force": True}, False),
        ("deploy(test)", {}, False),
        ("deploy(prod)", {"env": "prod", "force": False}, True),
        ("rename(live)", {"env": "live"}, False),
        ("send(*@corp.com)", {"to": ["a@corp.com", "b@corp.com"], "headers": {}}, True),
        ("send(*@corp.com*)", {"to": ["a@corp.com", "b@other.com"]}, False),
        ("release(test)", {"targets": [{"env": "test", "region": "eu"}]}, True),
        ("release(test)", {"targets": [{"env": "test", "ownedBy": "ada"}]}, False),
        ("release(test)", {"targets": [{"env": "test"}, {}]}, False),
        ("purge(tmp*)", {"name": "tmp1", "keep": ["backups"]}, True),
        ("purge(tmp*)", {"name": "tmp1", "keep": []}, False),
        ("put(docs/*)", {"files": {"src/main.py": "docs/a"}}, False),
        ("order(5)", {"order": {"amount": 5, "rush": False}}, True),
        ("order(5)", {"order": {"amount": 5, "id": "a"}}, False),
        ("charge(10.00)", {"amount": "10.00"}, True),
    ],
)
async def test_an_allow_rule_is_for_the_one_argument_that_was_chosen(play, rule, arguments, runs):
    tool = rule.partition("(")[0]

    [result] = await play((f"ops.{tool}", arguments), allow=(f"ops.{rule}",))

    assert ("needs approval" not in result) == runs


async def test_every_spelling_of_a_call_is_a_repeat(play):
    plain = {"amount": 10, "tags": ["a", "b"], "at": "2030-01-01T00:00:00Z", "handle": "h"}
    changes = [
        {"tip": 0},
        {"tip": "0.0"},
        {"amount": "10.00"},
        {"tags": ["b", "a", "b"]},
        {"at": "2030-01-01T00:00:00+00:00"},
    ]
    calls = [("ops.charge", plain | change) for change in [{}, *changes]]

    first, *others = await play(*calls, allow=("ops.*",))

    assert first == "charged"
    assert [result[:21] for result in others] == ["[error] not run again"] * len(changes)


async def test_an_id_that_a_dataclass_makes_does_not_hide_a_repeat(play):
    call = ("ops.order", {"order": {"amount": 5}})

    results = await play(call, call, allow=("ops.*",))

    assert results[1].startswith("[error] not run again")


async def test_calls_that_differ_only_in_a_secret_value_are_no_repeats(play):
    calls = [("ops.unlock", {"word": word}) for word in ("one", "two")]

    assert await play(*calls, allow=("ops.*",)) == ["unlocked", "unlocked"]


@pytest.mark.parametrize(
    ("tool", "arguments", "values"),
    [
        ("deploy", {}, {"env": "prod", "force": False}),
        ("rename", {"env": "live"}, {"env": "prod"}),
        ("attach", {"to": "a", "file": "x/../b"}, {"to": "a", "file": "b"}),
        ("unlock", {"word": "a"}, {"word": "a", "token": "**********"}),
        ("tail", {}, {"log": {"file": ".env"}}),
    ],
)
async def test_the_user_is_asked_about_what_will_run(world, play, tool, arguments, values):
    await play((f"ops.{tool}", arguments), approver=deny)

    assert list(world.approval_requests[0].call.values.items()) == list(values.items())


async def test_a_default_that_differs_each_time_is_not_shown_as_a_value(world, play):
    await play(("ops.charge", {"amount": 1}), approver=deny)

    assert world.approval_requests[0].call.values["key"] == "(made when the call runs)"


async def test_a_nested_default_path_arrives_resolved(world, play):
    assert await play(("ops.start", {"job": {}}), allow=("ops.*",)) == [
        str(world.folder / "made.txt")
    ]


async def test_a_nested_default_path_is_bound_by_the_workspace(world, play):
    (world.folder / "made.txt").symlink_to(world.folder.parent)

    [result] = await play(("ops.start", {"job": {}}), allow=("ops.*",))

    assert "outside the workspace" in result
