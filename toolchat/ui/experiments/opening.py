"""Opens an experiment on a step of the inspector."""

import asyncio
from collections.abc import Awaitable, Callable

from toolchat.devtools.experiments.experiment import Experiment, open_experiment
from toolchat.devtools.experiments.source import Source
from toolchat.engine.model import Model
from toolchat.sessions.trace import AnyStep, Trace
from toolchat.ui.experiments.run_actions import RunActions
from toolchat.ui.experiments.screen import ExperimentScreen
from toolchat.ui.screens.step_actions import Fork


async def show_experiment(
    trace: Trace,
    step: AnyStep,
    *,
    actions: RunActions,
    model: Model,
    settle_server: Callable[[str], Awaitable[bool]],
    kept: list[Experiment],
) -> Fork | None:
    """Run as an action, and return the fork of the run that is to become the conversation.

    `kept` has the session's experiments, so that one on the same request goes on where it was.
    """
    source = await asyncio.to_thread(Source, trace, step, actions.workspace.tools.specs)
    if source.is_from_program and not await settle_server(source.dialect.name):
        return None
    experiment = await open_experiment(source, model, kept)
    try:
        await experiment.compare_tools(actions.workspace.tools.specs)
        return await actions.tasks.show(ExperimentScreen(experiment, actions))
    finally:
        await experiment.close()
        if not experiment.has_work:
            kept.remove(experiment)
