from pathlib import PurePosixPath

import pytest

from toolchat import File, Image, ToolError
from toolchat.sdk.host.results import convert_preview, convert_result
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


def test_a_huge_image_is_an_error():
    with pytest.raises(ToolError, match="the tool ran, but its image/png is over 10 MB"):
        convert_result(Image(bytes(MAX_MEDIA_BYTES + 1), "image/png"))
