import pytest

from toolchat.ui.dialogs.guard import GUARD_SECONDS


class ManualClock:
    def __init__(self):
        self._now = 0.0

    def __call__(self):
        return self._now

    def pass_guard(self):
        self._now += 2 * GUARD_SECONDS


@pytest.fixture
def clock():
    return ManualClock()
