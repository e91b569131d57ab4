"""What can be done from a step of the inspector: run it again, save it as a case, or fork."""

import difflib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from toolchat.core import events as ev
from toolchat.core.result_sources import describe_source, mark_made_up
from toolchat.engine.conversation import Conversation
from toolchat.engine.workspace import Workspace
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.trace import AnyStep, CallStep, MessageStep, Trace
from toolchat.ui.chat.turns import TurnRunner
from toolchat.ui.dialogs.editor import Editor, EditorAction, keep_text
from toolchat.ui.dialogs.reader import Reader
from toolchat.ui.render.block import GAP, Block
from toolchat.ui.render.diff import diff_blocks
from toolchat.ui.render.results import result_blocks
from toolchat.ui.render.text_blocks import section_blocks, wrapped_blocks
from toolchat.ui.tasks import TaskRunner


@dataclass(frozen=True)
class Prepared:
    """A conversation is ready to go on from an experiment's run."""

    notices: list[str]
    exchange: list[ev.Event]
    """These are the run's request and reply."""


# This readies the conversation in which a fork is open.
Preparation = Callable[[Conversation], Awaitable[Prepared]]


@dataclass(frozen=True)
class Fork:
    """A copy of the session that the user wants to go on in."""

    info: SessionInfo
    message: str | None = None
    """This is to be sent in it. With None, the model is asked if the copy awaits a reply."""
    prepare: Preparation | None = None
    """An experiment's run has this. It brings its own server, and the reply that is awaited."""


def find_editable_text(step: AnyStep) -> str | None:
    """Return the text that a fork can replace: the user's message, or what the model was shown."""
    if isinstance(step, MessageStep) and step.speaker == "user":
        return step.text
    # A call in a program's own history has no request either, but the model reads its result.
    if isinstance(step, CallStep) and step.ended and (step.request or step.is_quoted):
        return "" if step.state == "passed_on" else step.ended.shown  # That has no result.
    return None


def can_save_case(trace: Trace, step: AnyStep) -> bool:
    """A case starts where the model was asked, which it was not for a typed call."""
    if isinstance(step, CallStep):
        return step.request is not None or step.is_quoted
    return bool(trace.requests) or any(
        isinstance(event, ev.ReplyEnded) for _, event in trace.records
    )


@dataclass(frozen=True, kw_only=True)
class StepActions:
    """Each method runs as an action. One that forks returns None if the user backs out."""

    info: SessionInfo
    workspace: Workspace
    turns: TurnRunner
    tasks: TaskRunner
    switch_model: Callable[[], Awaitable[bool]]
    """This lets the user pick another model, and tells whether they did."""
    show_notice: Callable[[str], None]

    async def run_again(self, step: CallStep) -> None:
        # The user has not just typed these arguments, and may not have read them.
        ended = await self.turns.call(step.tool, step.arguments, always_ask=True)
        if ended is not None and ended.state != "denied":
            blocks = _compare_results(step.ended, ended)
            await self.tasks.show(Reader(f"{step.tool}, run again", blocks))

    async def save_case(self, trace: Trace, step: AnyStep) -> None:
        await self.tasks.preload("toolchat.ui.cases.saver")
        from toolchat.ui.cases.saver import ask_and_save

        notice = await ask_and_save(trace, step, self.workspace, self.tasks)
        if notice is not None:
            self.show_notice(notice)

    async def fork(self, trace: Trace, step: AnyStep) -> Fork | None:
        self.turns.require_idle()
        text = find_editable_text(step)
        if isinstance(step, MessageStep) and text is not None:
            return await self._fork_with_message(trace, step)
        if isinstance(step, CallStep) and text is not None:
            return await self._fork_with_result(trace, step, text)
        return await self._fork_at(trace, step)

    async def fork_with_model(self, trace: Trace, step: AnyStep) -> Fork | None:
        self.turns.require_idle()
        if not await self.switch_model():
            return None
        return await self._fork_at(trace, step)

    async def _fork_at(self, trace: Trace, step: AnyStep) -> Fork:
        return Fork(await self.workspace.sessions.fork_at(self.info, trace, step))

    async def _fork_with_message(self, trace: Trace, step: MessageStep) -> Fork | None:
        message = await self._edit("The message, in the fork", step.text)
        if not message:
            return None
        reworded = await self.workspace.sessions.fork_with_message(self.info, trace, step, message)
        if reworded is not None:
            return Fork(reworded)
        info = await self.workspace.sessions.fork_before_message(self.info, trace, step)
        return Fork(info, message)

    async def _fork_with_result(self, trace: Trace, step: CallStep, shown: str) -> Fork | None:
        result = await self._edit(f"The result of {step.tool}, in the fork", shown)
        if result is None:
            return None
        return Fork(await self.workspace.sessions.fork_with_result(self.info, trace, step, result))

    async def _edit(self, title: str, text: str) -> str | None:
        editor = Editor(title, text, EditorAction("send in a fork", keep_text))
        edited = await self.tasks.show(editor)
        if edited is None:
            return None
        return self.workspace.mask(edited)


def _compare_results(then: ev.CallEnded | None, now: ev.CallEnded) -> list[Block]:
    if mark_made_up(now):
        heading = wrapped_blocks(f"Nothing ran: {describe_source(now)}", "bold")
        return [*heading, *result_blocks(now.result)]
    earlier = "" if then is None else then.result
    lines = difflib.unified_diff(
        earlier.split("\n"),
        now.result.split("\n"),
        fromfile="then",
        tofile="now",
        lineterm="",
    )
    diff = "\n".join(lines)
    if diff:
        blocks = [*wrapped_blocks("What differs", "bold"), *diff_blocks(diff)]
    else:
        blocks = [*wrapped_blocks("The result is the same", "bold"), *result_blocks(now.result)]
    return [*blocks, GAP, *section_blocks("Traceback and output", now.debug)]
