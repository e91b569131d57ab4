"""Ways to make a session in a test, and to examine it."""

from tests.tap.fake_flows import Watcher
from toolchat.devtools.why.sessions import examine_session
from toolchat.util.masking import Masker


async def examine_own(world, conversation):
    trace = await world.workspace.sessions.read_trace(conversation.status.info.id)
    return examine_session(trace, world.workspace.settings.environment.masker)


async def tap(world, *exchanges, **options):
    """Record (body, reply) pairs as a tap does, and return the trace of their one session."""
    watcher = Watcher(await world.open(tools=()))
    for body, reply in exchanges:
        await watcher.watch(body, reply, **options)
    await watcher.recorder.close()
    [conversation] = watcher.conversations
    return await watcher.library.read_trace(conversation.id)


async def examine_tapped(world, *exchanges, **options):
    return examine_session(await tap(world, *exchanges, **options), Masker(world.variables))


def refused(status, message, **more):
    return status, {"error": {"message": message, **more}}


def verdicts(examination):
    return [(each.diagnosis.culprit, each.diagnosis.rule) for each in examination.findings]
