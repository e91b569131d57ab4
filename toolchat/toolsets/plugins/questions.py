"""Answers what a running tool asks of toolchat."""

import asyncio

from toolchat.core.errors import CallError
from toolchat.core.toolset import ProgressHandler, UrlCheck
from toolchat.sdk.messages import Answer, Failure, Question, SecretFound, SecretWanted, UrlPermitted
from toolchat.toolsets.environment import ToolEnvironment
from toolchat.toolsets.plugins.replies import to_text
from toolchat.util.threads import start_daemon


async def answer_question(
    question: Question,
    environment: ToolEnvironment,
    check_url: UrlCheck | None,
    on_progress: ProgressHandler | None,
) -> Answer:
    """The tool waits for this, so even a fault of toolchat's own gives an answer."""
    try:
        if isinstance(question, SecretWanted):
            return await _look_up_secret(question, environment, on_progress)
        if check_url is None:
            return Failure("a preview may not go to an address")
        await check_url(to_text(question.url))
    except CallError as error:
        return Failure(str(error))
    except Exception as error:
        return Failure(await asyncio.to_thread(environment.log.report, error))
    return UrlPermitted()


async def _look_up_secret(
    wanted: SecretWanted,
    environment: ToolEnvironment,
    on_progress: ProgressHandler | None,
) -> SecretFound | Failure:
    """Find a secret, and mask it before the tool can have it."""
    loop = asyncio.get_running_loop()

    def on_wait(text: str) -> None:
        if on_progress is not None:
            loop.call_soon_threadsafe(on_progress, text, 0)

    lookup = start_daemon(lambda: environment.find_secret(wanted.namespace, wanted.name, on_wait))
    value = await asyncio.wrap_future(lookup)
    if not value:
        name = to_text(f"{wanted.namespace}.{wanted.name}")
        return Failure(f"the secret {name} is not set; run `toolchat auth set --secret {name}`")
    environment.masker.add(value)
    return SecretFound(value)
