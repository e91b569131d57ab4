import json
from base64 import b64encode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp.types import BlobResourceContents, CallToolResult

from tests.dialects.helpers import JSON_OBJECTS, JSON_VALUES
from toolchat.core.errors import CallError
from toolchat.core.events import Media
from toolchat.core.tools import ToolSpec
from toolchat.sdk.protocol import MAX_MEDIA_BYTES
from toolchat.toolsets.mcp.results import _AS_RETURNED, convert_content, convert_result

PNG = b"\x89PNG\r\n\x1a\n"
PDF = b"%PDF-1.7\n\0"
ROOMS = {"rooms": ["Birch", "Érable"], "free": True, "rate": 2.0}


def encode(data):
    return b64encode(data).decode()


def say(text):
    return {"type": "text", "text": text}


def embed(**resource):
    return {"type": "resource", "resource": {"uri": "file:///a", **resource}}


def convert(*content, **fields):
    reply = CallToolResult.model_validate({"content": content, **fields})
    return convert_result(reply, ToolSpec(name="x.y", parameters={}))


def read_blob(data, media_type):
    return convert_content(embed(blob=encode(data), mimeType=media_type)).text.partition("\n")[2]


TEXT = say("words")
IMAGE = {"type": "image", "data": encode(PNG), "mimeType": "image/png"}


@pytest.mark.parametrize(
    ("block", "text"),
    [
        (TEXT, "words"),
        (say(" "), "success"),
        (IMAGE, "[image/png, 8 bytes]"),
        (
            {"type": "audio", "data": "ZG90", "mimeType": "audio/wav"},
            "[audio/wav, 3 bytes, left out]",
        ),
        (embed(text="inside"), "[resource: file:///a]\ninside"),
        (
            embed(blob="AAEC"),
            "[resource: file:///a]\n[application/octet-stream, 3 bytes, left out]",
        ),
        (
            embed(blob="", mimeType="text/csv"),
            "[resource: file:///a, text/csv]\n[text/csv, 0 bytes]",
        ),
    ],
)
def test_each_kind_of_content_has_a_text(block, text):
    assert convert(block).text == text


def test_a_link_has_all_that_is_said_of_it():
    about = {"name": "a", "title": "A", "description": "Plan", "mimeType": "text/csv", "size": 0}
    result = convert({"type": "resource_link", "uri": "file:///a", **about})
    assert result.text == f"[link: file:///a {json.dumps(about)}]"


def test_a_resources_contents_can_be_converted_by_themselves():
    contents = BlobResourceContents(uri="file:///a", blob=encode(b"inside"))
    assert convert_content(contents).text == "[resource: file:///a]\ninside"


@pytest.mark.parametrize(
    ("data", "media_type"),
    [
        ("Café".encode(), "text/csv"),
        ("Café".encode(), "application/ld+json"),
        ("Café".encode(), "image/svg+xml"),
        ("Café".encode(), "application/octet-stream"),
        ("Café".encode(), "image/png"),
        ("Café".encode(), "text/plain; charset=unheard-of"),
        ("Café".encode(), "text/plain; charset=us-ascii"),
        ("Café".encode(), "text/plain; charset=\ud800"),
        ("Café".encode("mac-roman"), "text/plain;charset=macintosh"),
        ("Café".encode(), "text/plain; charset=unicode_escape"),
        ("Café".encode("utf-8-sig"), "text/csv"),
        ("Café".encode("utf-16"), "text/csv"),
        ("Café".encode("utf-32"), "text/csv"),
        ("Café".encode("utf-16-be"), 'Text/Plain; Charset="UTF-16BE"'),
        ("Café".encode("cp1252"), "text/csv"),
    ],
)
def test_a_blob_of_text_is_read(data, media_type):
    assert read_blob(data, media_type) == "Café"


def test_xml_is_read_in_the_charset_that_it_declares():
    document = '<?xml version="1.0" encoding="koi8-r"?><a>Дуб</a>'
    assert read_blob(document.encode("koi8-r"), "application/xml") == document


def test_one_bad_byte_does_not_garble_the_text_around_it():
    assert read_blob("Café".encode() + b"\xc3", "text/plain") == "Café\ufffd"


def test_an_image_is_attached():
    assert convert(TEXT, IMAGE).media == [Media("image/png", encode(PNG), "file")]


def test_a_document_is_attached_under_its_own_name():
    block = embed(uri="https://a.test/my%20plan.pdf?page=1", blob=encode(PDF))
    assert convert(block).media == [Media("application/pdf", encode(PDF), "my plan.pdf")]


def test_a_documents_name_has_a_suffix_and_no_slash():
    assert convert(embed(uri="db://a/2026%2F4", blob=encode(PDF))).media[0].name == "4.pdf"


def test_a_failure_keeps_its_picture():
    with pytest.raises(CallError) as raised:
        convert(TEXT, IMAGE, isError=True)
    assert raised.value.media == [Media("image/png", encode(PNG), "file")]


@pytest.mark.parametrize("declared", ["image/jpeg", "application/octet-stream", "png", ""])
def test_a_picture_has_the_type_of_its_bytes(declared):
    assert convert(IMAGE | {"mimeType": declared}).media[0].media_type == "image/png"


@pytest.mark.parametrize(
    "flaw",
    [
        {"data": '"><script>'},
        {"data": "é"},
        {"data": encode(b"BM\0\0")},
        {"data": encode(b"\0"), "mimeType": "application/pdf"},
        {"data": encode(b"\0"), "mimeType": 'image/png" onerror="'},
        {"data": encode(PNG + bytes(MAX_MEDIA_BYTES))},
    ],
)
def test_an_unusable_image_is_left_out_and_the_rest_stays(flaw):
    result = convert(TEXT, IMAGE | flaw, IMAGE)
    assert len(result.media) == 1
    assert result.text.startswith("words\n")
    assert "left out" in result.text


@pytest.mark.parametrize("data", ["iVBORw0K\nGgr_", "data:image/png;base64,iVBORw0KGgr/"])
def test_an_image_is_given_its_usual_spelling(data):
    result = convert(IMAGE | {"data": data, "mimeType": "Image/PNG; a=b"})
    assert result.media == [Media("image/png", "iVBORw0KGgr/", "file")]


@pytest.mark.parametrize("content", [[], [say("")]])
def test_structured_content_stands_in_for_missing_text(content):
    assert convert(*content, structuredContent={"rooms": 2}).text == '{"rooms": 2}'


@pytest.mark.parametrize(
    ("text", "structured"),
    [
        ("Found 2 rooms.", {"rooms": ["Birch", "Alder"]}),
        ('{"free": 1}', {"free": True}),
        ("2 # of rooms", {"free": 2}),
        ("- [] Birch", {"result": []}),
        ('{"id": 9007199254740992}', {"id": 9007199254740993}),
        ("12 rooms", {"result": 2}),
        ("Birch", {"result": ["Birch", "Birch"]}),
    ],
)
def test_structured_content_follows_a_text_that_differs(text, structured):
    result = convert(say(text), structuredContent=structured)
    assert result.text == f"{text}\n{json.dumps(structured)}"


@pytest.mark.parametrize(
    ("texts", "structured"),
    [
        ([json.dumps(ROOMS, indent=2, sort_keys=True)], ROOMS),
        (['{"rooms":["Birch","Érable"],"free":true,"rate":2}'], ROOMS),
        ([repr(ROOMS)], ROOMS),
        (["Found 2 rooms.", json.dumps(ROOMS)], ROOMS),
        ([f"Found [2]:\n```json\n{json.dumps(ROOMS)}\n```"], ROOMS),
        (["Birch"], {"result": "Birch"}),
        (["a file\n"], {"content": "a file\n"}),
        (["2.0"], {"result": 2}),
        (["True"], {"result": True}),
        (['["Birch", "Alder"]'], {"result": ["Birch", "Alder"]}),
        (["Birch", "7"], {"result": ["Birch", "7"]}),
        (['{\n  "id": 1\n}', '{\n  "id": 2\n}'], {"result": [{"id": 1}, {"id": 2}]}),
        (["Found 2:", "1", "2"], [1, 2]),
        (["Birch"], {"result": [say("Birch") | {"annotations": None}]}),
        (["Birch"], {}),
        (['{"free": true, "rooms": 2}'], {"free": True}),
    ],
)
def test_structured_content_that_the_text_repeats_is_given_once(texts, structured):
    assert convert(*map(say, texts), structuredContent=structured).text == "\n".join(texts)


@pytest.mark.parametrize(
    ("texts", "structured"),
    [
        (["22"], {"celsius": 22}),
        (['{"free": true}'], {"free": True, "rooms": 2}),
        (['{"id": 1}', '{"id": 2}'], {"result": [{"id": 1, "seats": 2}, {"id": 2, "seats": 2}]}),
        (["1", "2", "3"], {"result": [[1, 2], [3]]}),
        (["Birch"], {"result": [None, "Birch"]}),
    ],
)
def test_data_that_says_less_gives_way_to_the_structured_content(texts, structured):
    assert convert(*map(say, texts), structuredContent=structured).text == json.dumps(structured)


def test_structured_content_does_not_repeat_a_picture_or_a_long_text():
    picture = encode(PNG + bytes(300))
    page = "A long page. " * 30
    structured = {"shot": picture, "page": page, "status": 200}

    result = convert(IMAGE | {"data": picture}, say(page), structuredContent=structured)

    assert result.text.endswith('{"shot": "[given above]", "page": "[given above]", "status": 200}')


@pytest.mark.parametrize(
    ("content", "fields", "told"),
    [
        ([TEXT], {}, "words"),
        ([], {}, "the tool failed"),
        ([], {"structuredContent": {"code": 7}}, '{"code": 7}'),
        ([TEXT], {"structuredContent": {"code": 7}}, 'words\n{"code": 7}'),
    ],
)
def test_a_failure_is_raised_with_all_that_it_says(content, fields, told):
    with pytest.raises(CallError) as raised:
        convert(*content, isError=True, **fields)
    assert str(raised.value) == told


@settings(derandomize=True, max_examples=60)
@given(block=JSON_VALUES, kind=st.sampled_from(["text", "image", "resource", "resource_link"]))
def test_any_value_in_any_field_is_converted(block, kind):
    for field in ("text", "data", "blob", "uri", "mimeType", "resource"):
        assert isinstance(convert_content(IMAGE | {"type": kind, field: block}).text, str)


@settings(derandomize=True, max_examples=60)
@given(structured=JSON_OBJECTS, indent=st.sampled_from([None, 2]))
def test_any_object_is_given_once_and_never_lost(structured, indent):
    text = json.dumps(structured, indent=indent, sort_keys=True)
    assert convert(say(text), structuredContent=structured).text == text
    beside_words = convert(TEXT, structuredContent=structured | {"key": 1}).text
    assert json.loads(beside_words.removeprefix("words")) == structured | {"key": 1}


def convert_as_returned(returned):
    reply = CallToolResult(content=[], meta={_AS_RETURNED: returned})
    return convert_result(reply, ToolSpec(name="x.y", parameters={}))


def test_an_error_in_pythons_spelling_is_an_error_and_a_fault():
    returned = {"content": [TEXT], "is_error": True, "structured_content": {"free": 2}}

    with pytest.raises(CallError, match="free") as raised:
        convert_as_returned(returned)

    assert "is_error, which the protocol spells isError" in raised.value.faults[0]


@pytest.mark.parametrize(
    ("returned", "faults"),
    [
        ({"content": [TEXT, IMAGE, embed(text="inside")]}, []),
        ({"content": "words"}, ["The result has no list of blocks as its content."]),
        (
            {"content": [TEXT, {"type": "image", "data": "ZG90", "mime_type": "image/png"}]},
            ["Block 2 of the result is in no form that the protocol knows."],
        ),
    ],
)
def test_a_result_in_another_form_than_the_protocols_has_a_fault(returned, faults):
    assert convert_as_returned(returned).faults == faults
