"""What can be done with one run: inspect it, save it as a case, or fork from it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from toolchat.devtools.experiments.adoption import adopt, can_adopt, list_missing_tools
from toolchat.devtools.experiments.records import explain_case, trace_for_case, trace_run
from toolchat.devtools.experiments.source import Source
from toolchat.devtools.experiments.variants import Run, Variant
from toolchat.engine.conversation import Conversation
from toolchat.engine.workspace import Workspace
from toolchat.sessions.info import SessionInfo
from toolchat.ui.cases.saver import ask_and_save
from toolchat.ui.chat.turns import TurnRunner
from toolchat.ui.dialogs.picker import Choice, Picker
from toolchat.ui.experiments.run_inspector import Explain, RunInspector
from toolchat.ui.screens.step_actions import Fork, Prepared
from toolchat.ui.tasks import TaskRunner


@dataclass(frozen=True, kw_only=True)
class RunActions:
    """Each method runs as an action."""

    info: SessionInfo
    workspace: Workspace
    turns: TurnRunner
    tasks: TaskRunner
    explain: Explain
    show_notice: Callable[[str], None]

    async def inspect(self, source: Source, variant: Variant, run: Run) -> bool:
        """Tell whether the user wants to fork from the run."""
        inspector = RunInspector(
            self.tasks,
            await asyncio.to_thread(trace_run, run),
            title=f"Run {variant.name_run(run)}",
            can_adopt=can_adopt(run),
            explain=self.explain,
            save_case=partial(self._save_case, source, variant, run),
        )
        return bool(await self.tasks.show(inspector))

    async def _save_case(self, source: Source, variant: Variant, run: Run) -> None:
        masker = self.workspace.settings.environment.masker
        trace = await asyncio.to_thread(trace_for_case, source, variant, run, masker)
        notice = await ask_and_save(trace, trace.requests[-1], self.workspace, self.tasks)
        if notice is not None:
            self.show_notice(" ".join(filter(None, [explain_case(source, variant), notice])))

    async def confirm_fork(
        self, source: Source, variant: Variant, run: Run, copy: Callable[[str], None]
    ) -> bool:
        """Ask the user about each thing that the fork would lack."""
        missing = list_missing_tools(source, run, self.workspace.tools.specs)
        if missing:
            choices = [
                Choice(False, "Stay here", "start toolchat with --tools or --mcp to load it"),
                Choice(True, "Fork anyway", "the model is told that there is no such tool"),
            ]
            if not await self.tasks.show(Picker(f"Not loaded: {missing[0]}", choices)):
                return False
        return source.is_from_program or await self._offer_descriptions(variant, copy)

    async def _offer_descriptions(self, variant: Variant, copy: Callable[[str], None]) -> bool:
        """A description lives in its tool's file, where only the user can put it."""
        descriptions = variant.changes.descriptions
        if not descriptions:
            return True
        choices = [
            Choice(True, "Copy it, and fork", "to paste into the tool's file"),
            Choice(False, "Fork without it", "later requests have the old one"),
        ]
        should_copy = await self.tasks.show(Picker("The new description is not kept", choices))
        if should_copy:
            texts = [f"{tool}: {text}" for tool, text in descriptions.items()]
            copy("\n\n".join(texts if texts[1:] else descriptions.values()))
        return should_copy is not None

    async def fork(self, source: Source, variant: Variant, run: Run) -> Fork:
        self.turns.require_idle()
        masker = self.workspace.settings.environment.masker
        adoption = await adopt(self.workspace.sessions, self.info, source, variant, run, masker)

        async def prepare(conversation: Conversation) -> Prepared:
            return Prepared(await adoption.apply(conversation), adoption.exchange)

        return Fork(adoption.info, prepare=prepare)
