from pathlib import PurePosixPath

import pytest

from toolchat import File, Image, Preview, ToolError
from toolchat.sdk.host.results import convert_preview, convert_result
from toolchat.sdk.messages import Attachment, Returned
from toolchat.sdk.protocol import MAX_MEDIA_BYTES, MAX_RESULT_CHARS


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (None, "success"),
        (" \n", "(empty)"),
        (False, "false"),
        (["a", 1], '["a",1]'),
        ({"path": PurePosixPath("a")}, '{"path":"a"}'),
        (b"dot", '"ZG90"'),
        (File(b"page", "application/pdf"), "[application/pdf, 4 bytes]"),
        (("a", {"b": 1}, Image(b"dot", "image/png")), 'a\n{"b":1}\n[image/png, 3 bytes]'),
    ],
)
def test_a_value_becomes_text(value, text):
    assert convert_result(value).text == text


@pytest.mark.parametrize("convert", [convert_result, convert_preview])
def test_huge_text_is_cut(convert):
    assert len(convert("x" * (MAX_RESULT_CHARS + 1)).text) <= MAX_RESULT_CHARS


@pytest.mark.parametrize(
    ("value", "told"),
    [
        (Image(b"dot", None), "Image's media_type must be"),
        (Image(b"dot", "png"), "Image's media_type must be"),
        (Image(b"dot", 'image/png" onerror="'), "Image's media_type must be"),
        (Image("ZG90", "image/png"), "Image's data must be bytes, not str"),
        (File(None, "application/pdf"), "File's data must be bytes, not NoneType"),
        (File(b"page", "application/pdf", 7), "File's name must be a string, not int"),
    ],
)
def test_a_wrong_type_in_an_attachment_is_named(value, told):
    with pytest.raises(ToolError, match=f"the tool ran, but its {told}"):
        convert_result(value)


def test_an_attachment_is_taken_in_any_usual_spelling():
    file = File(bytearray(b"dot"), "Text/CSV; charset=utf-8", PurePosixPath("a.csv"))
    assert convert_result(file).attachments == [Attachment("text/csv", "ZG90", "a.csv")]


def test_an_empty_image_is_only_mentioned():
    assert convert_result(Image(b"", "image/png")) == Returned("[image/png, 0 bytes]", [])


@pytest.mark.parametrize("preview", [Preview(None), Preview("a", 7), Preview("a", note=["b"])])
def test_a_wrong_type_in_a_preview_is_named(preview):
    with pytest.raises(TypeError, match=r"a Preview's \w+ must be a string"):
        convert_preview(preview)


def test_a_huge_image_is_an_error():
    with pytest.raises(ToolError, match="the tool ran, but its image/png is over 10 MB"):
        convert_result(Image(bytes(MAX_MEDIA_BYTES + 1), "image/png"))
