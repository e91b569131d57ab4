"""Opens the inspector, the Why screen and experiments, for the chat and for the tap."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from toolchat.core.diagnosis import Diagnosis
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.trace import AnyStep, Trace
from toolchat.ui.commands.context import CommandContext
from toolchat.ui.inspector.screen import Inspector, LiveSession
from toolchat.ui.inspector.start import Start
from toolchat.ui.screens.step_actions import Fork, Preparation

# This opens the inspector on a session, at a fault.
FaultInspector = Callable[[Diagnosis], Awaitable[None]]


async def _keep_server(_api: str) -> bool:
    return True


@dataclass(frozen=True)
class Investigator:
    """Each method runs as an action."""

    context: CommandContext
    settle_server: Callable[[str], Awaitable[bool]] = _keep_server
    """Given a request's API, this may ask the user for a server. It tells whether to go on."""
    inspector_class: type[Inspector] = Inspector

    async def inspect(
        self,
        info: SessionInfo,
        start: Start,
        live_session: LiveSession,
        switch_model: Callable[[], Awaitable[bool]],
    ) -> Fork | None:
        """Show the inspector, and return the fork that the user has made there, if any."""
        context = self.context
        inspector = self.inspector_class(
            info,
            workspace=context.workspace,
            conversation=live_session,
            turns=context.turns,
            tasks=context.tasks,
            switch_model=switch_model,
            show_notice=context.screen.show_notice,
            investigator=self,
            start=start,
        )
        await inspector.load()
        return await context.tasks.show(inspector)

    async def explain_session(
        self, info: SessionInfo, call: int | None, inspect: FaultInspector
    ) -> None:
        """Show the findings, starting on a call's, or with None on the latest failure's."""
        trace = await self.context.workspace.sessions.read_trace(info.id)
        await self.explain(info, trace, None if call is None else trace.find_call(call), inspect)

    async def explain(
        self,
        info: SessionInfo,
        trace: Trace,
        origin: AnyStep | None,
        inspect: FaultInspector | None = None,
    ) -> Diagnosis | None:
        """With no `inspect`, return the fault whose bytes the user wants to see, if any."""
        await self.context.tasks.preload("toolchat.ui.why.screen")
        from toolchat.ui.why.screen import WhyScreen
        from toolchat.ui.why.shrinking import Shrinking

        context = self.context
        shrinking = Shrinking(
            model=context.conversation.model,
            masker=context.workspace.settings.environment.masker,
            tasks=context.tasks,
            settle_server=self.settle_server,
        )
        screen = WhyScreen(
            info,
            trace,
            workspace=context.workspace,
            shrinking=shrinking,
            shrunk=context.shrunk.setdefault(info.id, []),
            inspect=inspect,
            show_notice=context.screen.show_notice,
        )
        await screen.load(origin)
        return await context.tasks.show(screen)

    async def experiment(self, info: SessionInfo, trace: Trace, step: AnyStep) -> Fork | None:
        """Return the fork of the run that is to become the conversation, if any."""
        await self.context.tasks.preload("toolchat.ui.experiments.opening")
        from toolchat.ui.experiments.opening import show_experiment
        from toolchat.ui.experiments.run_actions import RunActions

        context = self.context
        actions = RunActions(
            info=info,
            workspace=context.workspace,
            turns=context.turns,
            tasks=context.tasks,
            explain=partial(self.explain, info),
            show_notice=context.screen.show_notice,
        )
        return await show_experiment(
            trace,
            step,
            actions=actions,
            model=context.conversation.model,
            settle_server=self.settle_server,
            kept=context.experiments.setdefault(info.id, []),
        )


async def go_on_from_run(context: CommandContext, prepare: Preparation) -> None:
    """Once a run's fork is open, take the calls of its reply through the gate."""
    prepared = await prepare(context.conversation)
    for sentence in prepared.notices:
        context.screen.show_notice(sentence)
    context.turns.go_on_from(prepared.exchange)
