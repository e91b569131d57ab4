import pytest

from tests.ui.screens.stored import store


@pytest.fixture
def inspect(world):
    """Store timed events as a session, and open the inspector on it."""

    async def open_inspector(ui, timed_events):
        info = store(ui, timed_events)
        await ui.say(f"/inspect {info.id}")
        await ui.see("Inspector")
        await ui.wait_for_actions()

    return open_inspector
