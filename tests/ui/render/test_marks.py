import json

import pytest

from tests.ui.render.drawing import copy_all, draw
from toolchat.ui.render.marks import mark_json, mark_lines

VALUE = {"empty": {}, "text": "a\nb", "list": [[1, 2], {"a/b": None}, []], "last": True}


def list_marked(blocks):
    return [row[1:].strip() for row in draw(blocks) if row.startswith("▶")]


@pytest.mark.parametrize(
    ("path", "marked"),
    [
        (["text"], ['"text": "a\\nb",']),
        (["list", "0"], ["[", "1,", "2", "],"]),
        (["list", "1", "a/b"], ['"a/b": null']),
        (["last"], ['"last": true']),
    ],
)
def test_the_lines_of_the_value_at_a_path_are_marked(path, marked):
    assert list_marked(mark_json(VALUE, path)) == marked


def test_a_missing_field_marks_the_object_that_lacks_it():
    assert list_marked(mark_json(VALUE, ["list", "1", "id"])) == ["{", '"a/b": null', "},"]


def test_a_copy_leaves_the_marks_out():
    assert json.loads(copy_all(mark_json(VALUE, ["list"]))) == VALUE


def test_a_marked_line_stays_text():
    assert draw(mark_lines(["[b]\x1b[2J"], range(1))) == ["▶ [b]␛[2J"]
