import pytest

from tests.support.pilot import driven, make_app


@pytest.mark.parametrize("options", [{"resume": "abc"}, {"continue_latest": True}])
async def test_no_model_is_named_before_the_session_has_opened(world, monkeypatch, options):
    app = make_app(world, **options)

    async def load_nothing():
        pass

    monkeypatch.setattr(app, "_load", load_nothing)
    async with app.run_test(size=(120, 36)) as pilot:
        await pilot.pause()
        assert app.chat_screen.header.render().plain.split() == ["toolchat", "resuming…"]


async def test_the_header_is_filled_in_once_the_session_is_open(world):
    await world.turn(await world.conversation(), ("lab.count", {}))
    await world.close()
    async with driven(world, continue_latest=True) as ui:
        await ui.see("asks for")
        assert "resuming…" not in ui.text
