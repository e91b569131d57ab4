import json

from tests.support.pilot import driven
from tests.support.server import answer
from tests.ui.tap.driving import request


async def test_a_request_file_is_sent_at_the_start_and_its_tools_can_be_typed(world):
    body = request("Where is it?")
    file = world.write("request.json", json.dumps(body))
    world.server.play(answer("Shipped."))
    async with driven(world, request=file, model=None) as ui:
        await ui.see("Shipped.")
        await ui.see("2 tools of the request")
        await ui.press(*"/get_o")
        await ui.see("Look an order up.")

    assert world.server.last == body
