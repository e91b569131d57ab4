import asyncio
import threading

import pytest

from toolchat.util.threads import finish_in_thread


async def test_the_work_runs_off_the_loop():
    assert await finish_in_thread(threading.get_ident) != threading.get_ident()


async def test_an_error_of_the_work_is_raised():
    with pytest.raises(ZeroDivisionError):
        await finish_in_thread(lambda: 1 / 0)


@pytest.mark.parametrize("cancels", [1, 2])
async def test_a_cancellation_waits_until_the_work_has_ended(cancels):
    release = threading.Event()
    task = asyncio.create_task(finish_in_thread(release.wait))
    await asyncio.sleep(0)

    for _ in range(cancels):
        task.cancel()
        await asyncio.wait([task], timeout=0.05)
    has_ended_early = task.done()
    release.set()
    await asyncio.wait([task])

    assert not has_ended_early
    assert task.cancelled()


async def test_a_cancellation_outranks_an_error_of_the_work():
    release = threading.Event()
    task = asyncio.create_task(finish_in_thread(lambda: release.wait() / 0))
    await asyncio.sleep(0)

    task.cancel()
    await asyncio.sleep(0)
    release.set()
    await asyncio.wait([task])

    assert task.cancelled()
