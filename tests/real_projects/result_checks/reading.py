"""test_data.py runs the checks in this folder with a project's own interpreter and libraries."""

import json

import pytest

from toolchat import ToolError
from toolchat.sdk.host.results import convert_result


def written(value):
    return json.loads(convert_result(value).text, parse_constant=pytest.fail)


def refusal(value):
    with pytest.raises(ToolError, match="the tool ran, but") as caught:
        convert_result(value)
    return str(caught.value)
