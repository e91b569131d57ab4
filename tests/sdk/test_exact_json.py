import copy
import json
from decimal import Decimal

from hypothesis import given
from hypothesis import strategies as st

from toolchat.sdk.exact_json import exact_value, read_float, read_json, spell_one_way, write_json

NUMBERS = st.from_regex(
    r"-?(0|[1-9][0-9]{0,25})\.[0-9]{1,25}([eE][-+]?[0-9]{1,2})?", fullmatch=True
)


@given(NUMBERS, st.text())
def test_a_number_is_written_as_it_was_read(number, words):
    text = f'{{"a": [{number}, {json.dumps(words)}]}}'

    assert write_json(copy.deepcopy(read_json(text))) == text


@given(NUMBERS)
def test_one_spelling_has_the_same_value(number):
    assert exact_value(spell_one_way(read_float(number))) == Decimal(number)


@given(NUMBERS)
def test_a_final_zero_does_not_change_the_one_spelling(number):
    digits, e, exponent = number.lower().partition("e")
    padded = f"{digits}0{e}{exponent}"

    assert str(spell_one_way(read_float(padded))) == str(spell_one_way(read_float(number)))
