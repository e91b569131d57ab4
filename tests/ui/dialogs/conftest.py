import pytest

from toolchat.ui.dialogs.guard import REPEAT_DELAY_SECONDS


class ManualClock:
    def __init__(self):
        self._now = 0.0

    def __call__(self):
        return self._now

    def advance(self, seconds):
        self._now += seconds

    def pass_guard(self):
        self.advance(2 * REPEAT_DELAY_SECONDS)


@pytest.fixture
def clock():
    return ManualClock()
