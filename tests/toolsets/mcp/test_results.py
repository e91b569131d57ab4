import pytest
from mcp.types import CallToolResult

from toolchat.core.errors import CallError
from toolchat.core.events import Media
from toolchat.core.tools import ToolSpec
from toolchat.sdk.protocol import MAX_MEDIA_BYTES
from toolchat.toolsets.mcp.results import convert_result

TEXT = {"type": "text", "text": "words"}
IMAGE = {"type": "image", "data": "ZG90", "mimeType": "image/png"}


def convert(*content, **fields):
    reply = CallToolResult.model_validate({"content": content, **fields})
    return convert_result(reply, ToolSpec(name="x.y", parameters={}))


def embed(**resource):
    return {"type": "resource", "resource": {"uri": "file:///a", **resource}}


@pytest.mark.parametrize(
    ("block", "text"),
    [
        (TEXT, "words"),
        ({"type": "text", "text": " "}, "success"),
        (IMAGE, "[image/png, 3 bytes]"),
        (IMAGE | {"type": "audio", "mimeType": "audio/wav"}, "[audio/wav, 3 bytes, left out]"),
        ({"type": "resource_link", "name": "a", "uri": "file:///a"}, "[link: file:///a]"),
        (embed(text="inside"), "inside"),
        (embed(blob="ZG90"), "[application/octet-stream, 3 bytes, left out]"),
        (embed(blob="ZG90", mimeType="application/pdf"), "[application/pdf, 3 bytes]"),
    ],
)
def test_each_kind_of_content_has_a_text(block, text):
    assert convert(block).text == text


def test_an_image_is_attached():
    assert convert(TEXT, IMAGE).media == [Media("image/png", "ZG90", "file")]


@pytest.mark.parametrize(
    "flaw",
    [{"data": '"><script>'}, {"data": "é"}, {"data": ""}, {"mimeType": 'image/png" onerror="'}],
)
def test_an_unusable_image_is_left_out_and_the_text_stays(flaw):
    result = convert(TEXT, IMAGE | flaw)
    assert result.media == []
    assert result.text.startswith("words\n")
    assert "left out" in result.text


def test_an_image_is_given_its_usual_spelling():
    result = convert(IMAGE | {"data": "ZG\n90_w", "mimeType": "Image/PNG; a=b"})
    assert result.media == [Media("image/png", "ZG90/w==", "file")]


def test_an_image_over_the_limit_is_left_out():
    assert convert(IMAGE | {"data": "AA" * MAX_MEDIA_BYTES}).media == []


def test_structured_content_stands_in_for_missing_text():
    assert convert(structuredContent={"rooms": 2}).text == '{"rooms": 2}'


@pytest.mark.parametrize(("content", "told"), [([TEXT], "words"), ([], "the tool failed")])
def test_a_failure_is_raised(content, told):
    with pytest.raises(CallError, match=told):
        convert(*content, isError=True)
