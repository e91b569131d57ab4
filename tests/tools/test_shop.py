"""The example plugins."""

import pytest

from tests.tools.support import preview_of
from toolchat import ToolError
from tools import sql
from tools.examples import billing, crm, shipping


def test_a_customers_orders_come_newest_first(context):
    rows = crm.find("Ada@example.com", context)

    assert [row["order"] for row in rows] == [1042, 1041]


def test_mail_reaches_the_outbox(context):
    crm.email(1, "Your refund", "Done.", context)

    assert sql.query("SELECT * FROM outbox", context)["rows"] == [(1, "Your refund", "Done.")]


def test_a_refund_is_previewed_with_its_amount(context):
    assert preview_of(billing.refund)(1042, context) == "Pays back $34.00 for: Teapot"


def test_a_refund_is_booked(context):
    assert billing.refund(1042, "broken", context) == {"refunded_cents": 3400}
    assert billing.invoice(1042, context)["status"] == "refunded"


def test_an_order_is_refunded_only_once(context):
    billing.refund(1042, "broken", context)

    with pytest.raises(ToolError, match="1042 is not a paid order"):
        billing.refund(1042, "broken", context)


def test_a_parcel_that_is_being_packed_can_be_redirected(context):
    shipping.redirect(3, "3 Test Lane", context)

    assert shipping.track(1043, context)[0]["address"] == "3 Test Lane"


@pytest.mark.parametrize(
    ("function", "arguments", "told"),
    [
        (crm.find, ["nobody@example.com"], "no customer has nobody@example.com"),
        (crm.email, [9, "Subject", "Body"], "there is no customer 9"),
        (billing.invoice, [9], "there is no order 9"),
        (shipping.track, [9], "order 9 has no parcel"),
        (shipping.redirect, [1, "3 Test Lane"], "parcel 1 is not being packed"),
    ],
)
def test_finding_no_row_is_an_error(context, function, arguments, told):
    with pytest.raises(ToolError, match=told):
        function(*arguments, context)
