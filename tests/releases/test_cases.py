"""A case file of release 0.1.0 must go on expecting the same calls."""

from tests.releases.shop import RELEASE
from tests.support.server import answer, asking


def test_each_case_expects_what_it_did(shop, world):
    find_ada = asking(("shop.find", {"email": "ada@shop.example"}))
    find_bob = asking(("shop.find", {"email": "bob@shop.example"}))
    receipt = asking(("shop.receipt", {}))
    world.server.play(find_ada, find_bob, receipt, answer("No."), answer("Hello."), receipt)

    done = world.cli("tools", "check", RELEASE / "cases.toml", "--runs", 2, "--no-builtin")

    assert done.stdout.splitlines() == [
        "HITS  EXPECTED      PROMPT                    INSTEAD",
        "1/2   shop.find     Who is ada@shop.example?  other arguments ×1",
        "1/2   shop.receipt  Show the receipt.         no call ×1",
        "1/2   no call       Good morning!             shop.receipt ×1",
        "3 of 6 (50%)",
    ]
