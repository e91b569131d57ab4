import pytest

from toolchat.core.tools import ToolSpec
from toolchat.toolsets.search import search_tools

TOOLS = [
    ToolSpec(name="crm.find", description="Look up who sent an invoice.", parameters={}),
    ToolSpec(name="billing.getInvoice", parameters={"properties": {"due_date": {}}}),
    ToolSpec(name="sky.forecast", returns="Degrees.", parameters={}),
]
DESCRIPTIONS = {"sky": "The weather."}


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("invoices", ["billing.getInvoice", "crm.find"]),
        ("date", ["billing.getInvoice"]),
        ("degrees", ["sky.forecast"]),
        ("weather", ["sky.forecast"]),
        ('NOT "weather* (', ["sky.forecast"]),
        ("?!", []),
        ("nothing", []),
    ],
)
def test_a_query_finds_tools_in_order(query, found):
    assert [spec.name for spec in search_tools(query, TOOLS, DESCRIPTIONS, 5)] == found


def test_no_more_than_the_limit_are_found():
    assert len(search_tools("invoice", TOOLS, DESCRIPTIONS, 1)) == 1
