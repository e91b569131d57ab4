import pytest

from tests.gate.harness import Harness


@pytest.fixture
async def open_gate(world):
    opened = []

    def open_harness(approver=None, **options):
        opened.append(Harness(world, approver, **options))
        return opened[-1]

    yield open_harness
    for harness in opened:
        await harness.close()
