"""Commands about tools and the gate in front of them."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast, get_args

from toolchat.config.schema import AskLevel
from toolchat.engine.undo import undo as take_back
from toolchat.errors import ToolchatError
from toolchat.paths import PROJECT_FOLDER
from toolchat.text import one_line
from toolchat.ui.lines.blocks import GAP, verbatim, words
from toolchat.ui.screens.dialogs import Choice, Picker, Prompt, Reader
from toolchat.wire.request import CHOICE_MODES

if TYPE_CHECKING:
    from toolchat.ui.controller import Controller


def set_controls(controller: "Controller", **changes: Any) -> None:
    controls = replace(controller.controls, **changes)
    controller.next_controls = controls.resolved(controller.chat.bench.catalog.tools)
    controller.update()


async def browse(controller: "Controller", argument: str) -> None:
    from toolchat.ui.screens.tools import Tools

    await controller.open(Tools(controller))


async def show_rules(controller: "Controller", argument: str) -> None:
    from toolchat.ui.screens.rules import Rules

    await controller.open(Rules(controller))


async def choose_tool(controller: "Controller", argument: str) -> None:
    await controller.chat.bench.ready()
    choices = [Choice(mode, mode) for mode in CHOICE_MODES]
    choices += [
        Choice(spec.name, spec.name, one_line(spec.description, 60)) for spec in controller.chat.bench.catalog.tools
    ]
    if choice := argument or await controller.open(Picker("The next turn's tool choice", choices)):
        set_controls(controller, choice=choice)


async def allow_only(controller: "Controller", argument: str) -> None:
    await controller.chat.bench.ready()
    names = argument or await controller.open(Prompt("Allow only these, such as fs.read, crm.* (empty for all)"))
    if names is not None:
        set_controls(controller, allowed=tuple(names.replace(",", " ").split()) or None)


async def toggle_parallel(controller: "Controller", argument: str) -> None:
    set_controls(controller, parallel=controller.controls.parallel is False)


async def set_ask(controller: "Controller", argument: str) -> None:
    policy = controller.chat.bench.policy
    level = argument.lower() or ("changes" if policy.ask == "all" else "all")
    if level not in get_args(AskLevel):
        raise ToolchatError(f"There is no level {level!r}. Choose from: {', '.join(get_args(AskLevel))}.")
    policy.ask = cast(AskLevel, level)


async def trust(controller: "Controller", argument: str) -> None:
    state = controller.chat.bench.state
    if state.is_trusted():
        controller.tell(f"There is nothing new to trust in {PROJECT_FOLDER}/.")
        return
    files = state.project_files()
    warning = words("Its plugins and servers will run as you, with no sandbox, and its allow rules will hold.", "bold")
    blocks = [*warning, GAP, *verbatim(state.changes(files), "diff")]
    if await controller.open(Reader(f"Trust {PROJECT_FOLDER}/?", blocks, confirm="trust")):
        state.trust(files)
        controller.tell(f"{PROJECT_FOLDER}/ is trusted as it is now.")


async def undo(controller: "Controller", argument: str) -> None:
    controller.require_idle()
    report, whole = take_back(controller.chat.bench)
    controller.tell(report, "info" if whole else "warning")


async def add_result(controller: "Controller", argument: str) -> None:
    controller.require_idle()
    if controller.last_typed is None:
        raise ToolchatError("You have typed no call yet. Try /fs.list {}")
    name, arguments, ended = controller.last_typed
    controller.chat.note(f"The user called {name} with {arguments}. The result:\n{ended.shown}")
    controller.last_typed = None
