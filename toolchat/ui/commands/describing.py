"""Changes the description of a tool in a request of the user's own."""

from toolchat.core.errors import ToolchatError
from toolchat.core.tools import ToolSpec
from toolchat.engine.conversation import OwnRequest
from toolchat.ui.commands.arguments import DEFAULT, find_name, make_tool_choices
from toolchat.ui.commands.context import Command, CommandContext
from toolchat.ui.dialogs.editor import Editor, EditorAction, keep_text
from toolchat.ui.dialogs.picker import Choice, Picker

_NO_REQUEST = (
    "/describe changes the tools of a request from --request or the tap. "
    "For any other tool, edit its file, which is reloaded when it is saved."
)


async def describe(context: CommandContext, argument: str) -> None:
    own = context.conversation.own_request
    if own is None:
        raise ToolchatError(_NO_REQUEST)
    context.turns.require_idle()
    name, *rest = argument.split(maxsplit=1) or [""]
    spec = await _find_tool(context, own, name)
    if spec is None:
        return
    original = own.original_descriptions[spec.name]
    description = rest[0] if rest else await _edit(context, spec, original)
    if description is None:
        return
    if rest and description.lower() == DEFAULT:
        description = original
    if description == spec.description:
        context.screen.show_hint("The description is as it was.")
        return

    context.turns.require_idle()
    is_original = description == original
    await context.conversation.describe_tool(spec.name, None if is_original else description)
    described = "its own description again" if is_original else "the new description"
    context.screen.show_notice(f"{spec.name} has {described}. Ctrl+R retries.")


async def _find_tool(context: CommandContext, own: OwnRequest, typed: str) -> ToolSpec | None:
    specs = {spec.name: spec for spec in own.tools}
    if not specs:
        raise ToolchatError("The request has no tools.")
    if not typed:
        name = await context.tasks.show(Picker("Describe which tool", _list_tools(context)))
        return None if name is None else specs[name]
    name = typed if typed in specs else find_name(typed, specs)
    if name is None:
        raise ToolchatError(f"The request has no tool named {typed!r}. /describe lists them.")
    return specs[name]


async def _edit(context: CommandContext, spec: ToolSpec, original: str) -> str | None:
    async def restore(_text: str) -> str:
        return original

    editor = Editor(
        f"Description of {spec.name}",
        spec.description,
        EditorAction("use it", keep_text),
        EditorAction("use the request's own", restore),
        explanation="The session keeps it. Your program and its file are not changed.",
    )
    return await context.tasks.show(editor)


def _list_tools(context: CommandContext) -> list[Choice[str]]:
    own = context.conversation.own_request
    return make_tool_choices(own.tools if own else ())


COMMANDS = (
    Command(
        "describe",
        describe,
        "Edit a tool's description in your own request",
        usage="[TOOL [TEXT|default]]",
        details="It works after --request or the tap. With no text, it opens an editor.",
        choices=_list_tools,
    ),
)
