"""Opens an experiment on a step of the inspector."""

import asyncio
from collections.abc import Callable

from toolchat.config.server import ServerChoice
from toolchat.devtools.experiments.adoption import Adoption, adopt
from toolchat.devtools.experiments.changes import Changes
from toolchat.devtools.experiments.destinations import Destinations, choose_base_url
from toolchat.devtools.experiments.experiment import Experiment
from toolchat.devtools.experiments.source import Source
from toolchat.devtools.experiments.variants import Run, Variant
from toolchat.engine.model import Model
from toolchat.engine.workspace import Workspace
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.trace import AnyStep, Trace
from toolchat.ui.chat.turns import TurnRunner
from toolchat.ui.dialogs.picker import Choice, Picker
from toolchat.ui.experiments.screen import ExperimentScreen
from toolchat.ui.tasks import TaskRunner
from toolchat.util.urls import is_same_origin, mask_url


async def show_experiment(
    info: SessionInfo,
    trace: Trace,
    step: AnyStep | None,
    *,
    workspace: Workspace,
    model: Model,
    turns: TurnRunner,
    tasks: TaskRunner,
    upstream: Callable[[str], str] | None = None,
) -> Adoption | None:
    """Run as an action, and return the run that is to become the conversation, if any.

    In the tap, `upstream` gives the address to which the program's requests of an API go.
    """
    source = await asyncio.to_thread(Source, trace, step, workspace.tools.specs)
    home = None
    if upstream is not None and source.is_from_program:
        home = await _choose_server(upstream(source.dialect.name), workspace, model, tasks)
        if home is None:
            return None

    async def adopt_run(variant: Variant, run: Run) -> Adoption:
        turns.require_idle()
        masker = workspace.settings.environment.masker
        return await adopt(workspace.sessions, info, source, variant, run, masker)

    experiment = Experiment(source, Destinations(model, home))
    try:
        await experiment.add(Changes())
        return await tasks.show(ExperimentScreen(experiment, workspace, tasks, adopt_run))
    finally:
        await experiment.close()


async def _choose_server(
    upstream: str, workspace: Workspace, model: Model, tasks: TaskRunner
) -> ServerChoice | None:
    """A default, or whichever key is set, may be another provider's than the program's."""
    programs = choose_base_url(upstream, workspace.settings.config)
    server = model.server
    if server is None:
        return programs
    options = workspace.launch.options
    if options.profile or options.base_url or is_same_origin(server.profile.base_url, upstream):
        return model.choice
    choices = [
        Choice(programs, "The program's server", mask_url(upstream)),
        Choice(model.choice, "toolchat's server", server.place),
    ]
    return await tasks.show(Picker("Where should the runs go?", choices))
