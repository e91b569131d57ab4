import asyncio

from toolchat.toolsets.locks import SharedLock


async def pass_through(hold):
    """Start a task that takes a lock and lets it go, and let it get as far as it can."""

    async def enter():
        async with hold:
            pass

    task = asyncio.create_task(enter())
    for _ in range(5):
        await asyncio.sleep(0)
    return task


async def test_an_exclusive_holder_waits_for_the_last_sharer():
    lock = SharedLock()
    async with lock.shared():
        async with lock.shared():
            writer = await pass_through(lock.exclusive())
        await asyncio.sleep(0)
        assert not writer.done()
    await writer


async def test_a_sharer_waits_for_an_exclusive_holder():
    lock = SharedLock()
    async with lock.exclusive():
        reader = await pass_through(lock.shared())
        assert not reader.done()
    await reader


async def test_a_waiting_exclusive_holder_does_not_hold_up_sharers():
    lock = SharedLock()
    async with lock.shared():
        writer = await pass_through(lock.exclusive())
        reader = await pass_through(lock.shared())
        assert reader.done()
    await writer


async def test_a_cancelled_sharer_leaves_the_lock_free():
    lock = SharedLock()
    async with lock.exclusive():
        reader = await pass_through(lock.shared())
        reader.cancel()
    await asyncio.wait([reader])
    assert not lock.is_held
