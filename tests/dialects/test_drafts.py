"""How the fragments of a call's arguments are joined."""

import pytest

from toolchat.dialects.decoding.drafts import CallDraft

STREAMED = ['{"a": 1, ', '"b": "é"}']


@pytest.mark.parametrize("restated", ['{"a":1,"b":"é"}', '{\n "b": "\\u00e9",\n "a": 1\n}'])
def test_arguments_restated_in_another_spelling_count_once(restated):
    call = CallDraft(1, 0, fragments=[*STREAMED, restated])

    assert call.arguments == restated


@pytest.mark.parametrize("other", ['{"a": 2, "b": "é"}', '{"a": true, "b": "é"}', '{"a": 1}'])
def test_other_arguments_are_no_restatement(other):
    call = CallDraft(1, 0, fragments=[*STREAMED, other])

    assert call.arguments == "".join([*STREAMED, other])
