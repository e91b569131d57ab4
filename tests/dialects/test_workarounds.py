import pytest

from toolchat.dialects.refusals.workarounds import find_workaround

NO_REASONING = {"resend_reasoning": False, "reasoning_on_every_message": False}
REASONED = '"role":"assistant","content":null,"reasoning_content":"hm"'
SOME_OPTION = "No endpoints found that can handle the requested parameters."


@pytest.mark.parametrize(
    ("message", "sent", "changes"),
    [
        ("messages[1].content must be a string", '"image_url":{}', {"images": False}),
        ("This model has no vision", '"image_url":{}', {"images": False}),
        ("property 'reasoning_content' is unsupported", REASONED, NO_REASONING),
        ("Extra inputs are not permitted: messages.2.reasoning", '"reasoning":"hm"', NO_REASONING),
        ("Missing `reasoning_content` field", REASONED, {"reasoning_on_every_message": True}),
        (SOME_OPTION, '"parallel_tool_calls":false', {"parallel": None}),
        (SOME_OPTION, '"tool_choice":"required"', {"tool_choice": False}),
        (
            "Function call is missing a thought_signature in functionCall parts.",
            '"content":null,"tool_calls":[]',
            {"stand_in_signature": "skip_thought_signature_validator"},
        ),
    ],
)
def test_the_refused_field_is_the_one_that_changes(message, sent, changes):
    assert find_workaround(message, sent, applied={}).changes == changes


@pytest.mark.parametrize(
    ("message", "sent"),
    [
        ("The model is not provisioned", '"image_url":{}'),
        ("Unknown revision of imagenet-7b", '"image_url":{}'),
        ("The prompt triggered our content management policy", '"content":null'),
        ("messages.1.content.0: Invalid `signature` in `thinking` block", '"content":null'),
        ("The encrypted content could not be verified", '"include":["reasoning.encrypted'),
        ("Unsupported value for reasoning.effort", '"reasoning_content":"hm"'),
        (SOME_OPTION, '"tools":[]'),
    ],
)
def test_a_word_in_another_sense_changes_nothing(message, sent):
    assert find_workaround(message, sent, applied={}) is None
