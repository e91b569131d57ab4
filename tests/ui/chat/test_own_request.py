import json

from tests.support.pilot import driven
from tests.support.server import answer
from tests.ui.tap.driving import exchange, request


async def test_a_request_file_is_sent_at_the_start_and_its_tools_can_be_typed(world):
    body = request("Where is it?")
    file = world.write("request.json", json.dumps(body))
    world.server.play(answer("Shipped."))
    async with driven(world, request=file, model=None) as ui:
        await ui.see("Shipped.")
        await ui.see("2 tools of the request")
        assert "default effort" not in ui.text
        await ui.press(*"/get_o")
        await ui.see("Look an order up.")

    assert world.server.last == body


async def test_a_request_file_is_sent_once_a_first_server_is_chosen(world, monkeypatch):
    async def find_none(_onboarding):
        return []

    monkeypatch.setattr("toolchat.engine.onboarding.Onboarding.find_running_servers", find_none)
    body = request("Where is it?") | {"model": "other"}
    file = world.write("request.json", json.dumps(body))
    world.server.fallback = answer("Shipped.")
    async with driven(world, request=file, model=None, base_url=None) as ui:
        await ui.see("Paste an API key")
        await ui.press(*world.server.url, "enter")
        await ui.see("Which model?")
        await ui.press("enter")
        await ui.see("Shipped.")

    assert world.server.last == body


async def test_a_missing_result_is_written_in_an_empty_editor(world):
    call, _ = exchange("get_order", {"id": "A1"}, "")
    file = world.write("request.json", json.dumps(request("Where is it?", call)))
    world.server.takes_faulty_requests = True
    world.server.play(answer("No result."), answer("Shipped."))
    async with driven(world, (140, 36), request=file, model=None) as ui:
        await ui.see("No result.")
        await ui.say("/call 1 inspect")
        await ui.see("edit and fork")
        await ui.press("k", *"sent", "ctrl+s")
        await ui.see("Shipped.")

    assert world.server.results == ["sent"]


async def test_an_edited_message_keeps_its_picture(world):
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    body = request([picture, {"type": "text", "text": "What is it"}])
    file = world.write("request.json", json.dumps(body))
    world.server.play(answer("A cat."), answer("A dog."))
    async with driven(world, request=file, model=None) as ui:
        await ui.see("A cat.")
        await ui.press(*"/edit", "enter")
        await ui.see("Editing")
        await ui.press("?", "enter")
        await ui.see("A dog.")

    edited = [picture, {"type": "text", "text": "What is it?"}]
    assert world.server.last["messages"][-1]["content"] == edited
