"""Takes a saved session's calls through the gate again, one at a time."""

import asyncio
import re
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from toolchat.core import events as ev
from toolchat.core.approval import without_edit_note
from toolchat.core.tools import Declaration, ToolSpec
from toolchat.devtools.rerun.compare import find_difference, write_result
from toolchat.devtools.rerun.saved import SavedSession
from toolchat.engine.conversation import Conversation
from toolchat.engine.workspace import Workspace
from toolchat.sessions.trace import CallStep
from toolchat.toolsets.declared.real_tools import find_real_tool

Status = Literal["same", "skipped", "other_result", "other_state", "gone", "invalid", "held_back"]


@dataclass(frozen=True, kw_only=True)
class RerunCall:
    """What became of one saved call. `tools rerun --json` prints these fields, masked."""

    source: str
    call: int
    """This is the call's number in the saved session."""
    tool: str
    arguments: str
    status: Status
    message: str = ""
    diff: str = ""
    seconds: float = 0
    session: str | None = None
    """If the call went to the gate, it is recorded in this new session."""

    @property
    def differs(self) -> bool:
        return self.status not in ("same", "skipped")


class Rerunner:
    """Its conversation must have no approver, so that what would ask is denied."""

    def __init__(
        self, workspace: Workspace, conversation: Conversation, ignored: Sequence[re.Pattern[str]]
    ) -> None:
        self._workspace = workspace
        self._conversation = conversation
        self._ignored = ignored
        self._limits = workspace.limits

    async def open(self, saved: SavedSession) -> None:
        """Start a new session, with fresh tools and the saved one's rules."""
        restored = saved.restored
        switched_off = set(restored.taken.switched_off)
        await self._workspace.reopen(self._conversation, None, restored.settings, switched_off)
        await self._workspace.tools.load_all()

    async def rerun(self, saved: SavedSession) -> AsyncIterator[RerunCall]:
        mask = self._workspace.mask
        for step in saved.calls:
            row = RerunCall(
                source=saved.name,
                call=step.call.number,
                tool=step.tool,
                arguments=step.arguments,
                status="same",
            )
            if row.call in saved.skip_reasons:
                row = replace(row, status="skipped", message=saved.skip_reasons[row.call])
            else:
                row = await self._rerun_call(step, row)
            yield replace(
                row, tool=mask(row.tool), arguments=mask(row.arguments), message=mask(row.message)
            )

    async def _rerun_call(self, step: CallStep, row: RerunCall) -> RerunCall:
        assert step.ended is not None
        spec = self._find_tool(step)
        if spec is None:
            return replace(row, status="gone", message=_explain_absence(step))

        # A tool that pages fills the room that it is given, which a turn's limit may have cut.
        room = step.ended.room if step.ended.room > 0 else self._limits.result_chars
        self._workspace.set_limits(replace(self._limits, result_chars=room))
        # A typed call belongs to no turn, so neither its limits nor the repeat rule apply.
        ended = await self._conversation.call(spec.name, step.arguments)

        row = replace(row, seconds=ended.seconds, session=self._conversation.status.info.id)
        if ended.state in ("done", "failed"):
            return await asyncio.to_thread(self._compare, step, ended, row)
        status: Status = "invalid" if ended.state == "invalid" else "held_back"
        message = ended.result.removeprefix("[error] ").removeprefix("denied: ")
        return replace(row, status=status, message=message)

    def _find_tool(self, step: CallStep) -> ToolSpec | None:
        tools = self._workspace.tools
        if not _is_programs(step):
            named = (spec for spec in tools.specs if spec.name == step.tool)
            return next((spec for spec in named if not spec.declaration), None)
        declaration = Declaration("mcp", {"name": step.call.name})
        declared = ToolSpec(name=step.tool, parameters={}, declaration=declaration)
        return find_real_tool(declared, tools.namespaces)

    def _compare(self, step: CallStep, today: ev.CallEnded, row: RerunCall) -> RerunCall:
        saved = step.ended
        assert saved is not None
        text = saved.result if step.unedited_arguments is None else without_edit_note(saved.result)
        diff = find_difference(
            write_result(saved, self._workspace.mask(text)),
            write_result(today, today.result),
            self._ignored,
            is_programs=_is_programs(step),
        )
        # Only the Messages API lets a program mark an error. Elsewhere its words are all there is.
        has_known_state = not _is_programs(step) or saved.state == "failed" or diff is not None
        if has_known_state and today.state != saved.state:
            message = f"{saved.state} then, {today.state} now"
            return replace(row, status="other_state", message=message, diff=diff or "")
        if diff is not None:
            return replace(row, status="other_result", diff=diff)
        return row


def _is_programs(step: CallStep) -> bool:
    return step.ended is not None and step.ended.answered_by == "program"


def _explain_absence(step: CallStep) -> str:
    if _is_programs(step):
        return "no tool has this name, or several do; load one with --tools or --mcp"
    return "no tool of this name is loaded; load it with --tools or --mcp"
