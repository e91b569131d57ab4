"""A plugin that was written for release 0.1.0 must work in every later one. Never edit it."""

import json
from pathlib import Path

import pytest

from toolchat import Preview
from toolchat.core.events import Media
from toolchat.toolsets.plugins.folder import PluginFolder

FOLDER = Path(__file__).parents[2] / "fixtures" / "release-0.1.0" / "plugins"


@pytest.fixture
async def shop(tools):
    tools.folders = [PluginFolder(FOLDER)]
    await tools.load()
    return tools


async def test_it_loads_whole(shop):
    namespace = shop.namespace("shop")
    assert namespace.error == ""
    assert namespace.description == "A small shop."
    assert len(namespace.tools) == 13


@pytest.mark.parametrize(
    ("name", "arguments", "text"),
    [
        ("find", {"email": "a@b"}, '{"email":"a@b","name":"Zoë 京","status":"active"}'),
        ("refund", {"order": {"number": 7}, "amount": 2}, "refunded 2.0 for order 7"),
        ("write", {"path": "a.txt", "text": "a"}, "success"),
        ("catalog", {"rows": 2}, "article 0\narticle 1"),
        ("article", {"input": "AB-1"}, "valid AB-1"),
        ("total", {"input": "1+22"}, "23"),
        ("shout", {"input": "hey"}, "HEY"),
        ("plan", {"command": "ls"}, "would run ls"),
        ("bookmark", {"url": "https://shop.example"}, "noted https://shop.example"),
    ],
)
async def test_its_tools_answer(shop, name, arguments, text):
    assert await shop.text(f"shop.{name}", **arguments) == text


async def test_its_error_reaches_the_model(shop):
    assert str(await shop.error("shop.find", email="ada")) == "that is not an address"


async def test_its_preview_is_shown(shop):
    call = await shop.validate("shop.write", path="a.txt", text="a")
    assert await shop.preview(call) == Preview("+a", "diff", "Writes a.txt")


async def test_its_media_arrive(shop):
    result = await shop.result("shop.receipt")
    assert result.media == [
        Media("image/png", "ZG90"),
        Media("application/pdf", "cGFnZQ==", "r.pdf"),
    ]


async def test_its_context_is_filled_in(shop):
    shop.secrets["shop.token"] = "abc"
    call = await shop.validate("shop.about")
    result = await shop.run(call, settings={"region": "north"}, sandbox=["confine"])
    assert json.loads(result.text) == {
        "region": "north",
        "token_length": 3,
        "page": 4000,
        "hides_env": True,
        "sandbox": ["confine"],
    }
