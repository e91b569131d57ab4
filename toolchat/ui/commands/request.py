"""Commands that change what each request says: its fields, and the system prompt."""

import re
from dataclasses import replace

from toolchat.config.set_fields import SetField, drop_replaced
from toolchat.core.errors import ToolchatError
from toolchat.ui.chat.completion import MAX_DETAIL_CHARS
from toolchat.ui.commands.arguments import DEFAULT
from toolchat.ui.commands.context import Command, CommandContext
from toolchat.ui.commands.models import choice_in_use, require_server, switch
from toolchat.ui.dialogs.editor import Editor, EditorAction, keep_text
from toolchat.ui.dialogs.picker import Choice
from toolchat.util.text import one_line, to_json

MAX_SHOWN_CHARS = 200

_NO_PROMPT = "none"
# `service_tier=default` is a real value, so the word unsets a field only after a space.
_UNSETTING = re.compile(rf"(?P<name>[^\s=]+)\s+{DEFAULT}", re.IGNORECASE)
_FURTHER_ASSIGNMENT = re.compile(r"\s[\w$@:/.-]+\s*=")
_SAMPLING_FIELDS = {"temperature": "0 is the most repeatable", "top_p": "from 0 to 1"}
_CHAT_FIELDS = {
    **_SAMPLING_FIELDS,
    "max_completion_tokens": "the longest reply, on OpenAI",
    "max_tokens": "the longest reply, on most other servers",
    "seed": "a whole number",
    "stop": 'such as ["END"]',
}
_COMMON_FIELDS_BY_API = {
    "chat": _CHAT_FIELDS,
    "text": _CHAT_FIELDS,
    "responses": {
        **_SAMPLING_FIELDS,
        "max_output_tokens": "the longest reply",
        "reasoning.summary": "auto, concise or detailed",
        "text.verbosity": "low, medium or high",
    },
    "messages": {
        "max_tokens": "the longest reply, with its thinking",
        "stop_sequences": 'such as ["END"]',
    },
}


# Fields


async def set_field(context: CommandContext, argument: str) -> None:
    require_server(context)
    unsetting = _UNSETTING.fullmatch(argument)
    if not argument:
        context.screen.show_notice(_describe_fields(context))
    elif argument.lower() == DEFAULT:
        await _use_fields(context, ())
        context.screen.show_hint("No field is set now.")
    elif unsetting:
        await _unset(context, unsetting["name"])
    else:
        await _set(context, argument)


async def _set(context: CommandContext, assignment: str) -> None:
    field = SetField.parse(assignment)
    field = replace(field, text=field.text.strip())
    if not field.text:
        raise ToolchatError(
            f'Give {field.name} a value, or "" for empty text. '
            f"/set {field.name} {DEFAULT} unsets it."
        )
    is_bare_text = field.value == field.text
    if is_bare_text and _FURTHER_ASSIGNMENT.search(field.text):
        raise ToolchatError(
            f'Set one field at a time. If it is all one text, quote it: /set {field.name}="…"'
        )
    await _use_fields(context, drop_replaced([*_get_fields(context), field]))
    described = _describe_field(context, field.name, field.value)
    context.screen.show_hint(f"Requests now have {described}.")


async def _unset(context: CommandContext, name: str) -> None:
    fields = _get_fields(context)
    kept = tuple(field for field in fields if not field.is_within(name))
    if kept == fields:
        raise ToolchatError(f"You have not set {name}. /set lists the fields.")
    await _use_fields(context, kept)
    context.screen.show_hint(f"{name} is no longer set.")


async def _use_fields(context: CommandContext, fields: tuple[SetField, ...]) -> None:
    await switch(context, replace(choice_in_use(context), set_fields=fields))


def _get_fields(context: CommandContext) -> tuple[SetField, ...]:
    return context.conversation.model.choice.set_fields


def _describe_fields(context: CommandContext) -> str:
    extra_body = context.conversation.model.profile.extra_body
    own = context.conversation.own_request
    own_fields = {} if own is None else own.fields
    if not extra_body and not own_fields:
        return "No field is set. Try /set temperature=0.2"
    set_names = {field.name for field in _get_fields(context)}
    lines = ["Each request has:"]
    for name, value in own_fields.items():
        if name not in extra_body:
            lines.append(f"  {_describe_field(context, name, value)} (the request's own)")
    for name, value in extra_body.items():
        source = "" if name in set_names else " (from the profile)"
        lines.append(f"  {_describe_field(context, name, value)}{source}")
    return "\n".join(lines)


def _describe_field(context: CommandContext, name: str, value: object) -> str:
    """The value is shown as JSON, which tells text from a number."""
    return f"{name} = {one_line(context.workspace.mask(to_json(value)), MAX_SHOWN_CHARS)}"


def _list_field_choices(context: CommandContext) -> list[Choice[str]]:
    common = _COMMON_FIELDS_BY_API.get(context.conversation.model.profile.api, {})
    details = dict(common)
    unsettings = []
    for field in _get_fields(context):
        value = one_line(context.workspace.mask(field.text), MAX_DETAIL_CHARS)
        details[field.name] = f"now {value}"
        line = f"{field.name} {DEFAULT}"
        unsettings.append(Choice(line, line, "unset it"))
    if unsettings:
        unsettings.append(Choice(DEFAULT, DEFAULT, "unset every field"))
    settings = [Choice(f"{name}=", f"{name}=", detail) for name, detail in details.items()]
    return settings + unsettings


# The system prompt


async def edit_system_prompt(context: CommandContext, argument: str) -> None:
    conversation = context.conversation
    context.turns.require_idle()
    prompt = await _read_prompt(context, argument)
    if prompt is None:
        return
    if prompt.strip() == conversation.system_prompt.strip():
        context.screen.show_hint("The system prompt is as it was.")
        return

    context.turns.require_idle()
    conversation.system_prompt = prompt if prompt.strip() else ""
    context.screen.show_notice(_describe_prompt(context))


async def _read_prompt(context: CommandContext, argument: str) -> str | None:
    default_prompt = context.conversation.default_system_prompt
    if argument.lower() == DEFAULT:
        return default_prompt
    if argument.lower() == _NO_PROMPT:
        return ""
    if argument:
        return argument

    async def restore_default(_text: str) -> str:
        return default_prompt

    editor = Editor(
        "System prompt",
        context.conversation.system_prompt,
        EditorAction("use it", keep_text),
        EditorAction("use the default", restore_default),
        explanation=_explain_additions(context),
        warns_of_loss=False,
    )
    prompt = await context.tasks.show(editor)
    if editor.edited_text is not None and editor.edited_text != prompt:
        context.screen.composer.remember(f"/system {editor.edited_text}")
        context.screen.show_notice("Your edit of the system prompt is not used. Up recalls it.")
    return prompt


def _explain_additions(context: CommandContext) -> str:
    if context.conversation.own_request is not None:
        return "It takes the place of the request's own. It may be empty, and nothing is added."
    explanation = "It may be empty. The workspace's AGENTS.md, if it has one, is added after it."
    tools = context.workspace.tools
    names = [
        each.name
        for each in tools.namespaces
        if each.instructions.strip() and each.tools and tools.is_enabled(each.name)
    ]
    if not names:
        return explanation
    servers = one_line(", ".join(sorted(names)), MAX_SHOWN_CHARS)
    return f"{explanation} Unless it is empty, so are the instructions of: {servers}."


def _describe_prompt(context: CommandContext) -> str:
    prompt = context.conversation.system_prompt
    if context.conversation.own_request is not None:
        is_own = prompt == context.conversation.default_system_prompt
        described = "the request's own" if is_own else "the new one" if prompt else "left out"
        return f"From the next request on, the system prompt is {described}. Ctrl+R retries."
    if not prompt:
        return "From the next request on, the system prompt is empty, but for any AGENTS.md."
    if prompt == context.conversation.default_system_prompt:
        return "From the next request on, the system prompt is the default one."
    start = one_line(context.workspace.mask(prompt), MAX_SHOWN_CHARS)
    return f"From the next request on, the system prompt is: {start}"


_PROMPT_CHOICES = (
    Choice(DEFAULT, DEFAULT, "the config's prompt, or else toolchat's own"),
    Choice(_NO_PROMPT, _NO_PROMPT, "an empty prompt"),
)

COMMANDS = (
    Command(
        "set",
        set_field,
        "Set a field of the request, such as temperature",
        usage="[FIELD=VALUE|FIELD default|default]",
        details=(
            "The value is JSON if it parses, else text. reasoning.effort=low sets one field "
            "inside an object. With no argument, it lists the fields."
        ),
        choices=_list_field_choices,
    ),
    Command(
        "system",
        edit_system_prompt,
        "Edit the system prompt",
        usage="[TEXT|none|default]",
        details="With no argument, it opens the prompt in an editor. AGENTS.md is still added.",
        choices=lambda _context: _PROMPT_CHOICES,
    ),
)
