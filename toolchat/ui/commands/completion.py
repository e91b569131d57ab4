"""Completes a line that starts with a slash: a command, prompt or tool, and then its argument."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from toolchat.core.offerings import Prompt
from toolchat.core.tools import Json, ToolSpec, find_tool
from toolchat.ui.chat.completion import MAX_DETAIL_CHARS, NO_COMPLETIONS, Completion, Completions
from toolchat.ui.commands.context import Command, CommandContext
from toolchat.ui.commands.prompt_completion import complete_prompt_argument
from toolchat.ui.dialogs.fuzzy import rank
from toolchat.util.text import one_line

MAX_NEAREST_NAMES = 3
MAX_USAGE_CHARS = 40

_LINE = re.compile(r"/(?P<name>[^\s/]*)(?: +(?P<argument>.*))?")
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_JSON_KEY = re.compile(r'"([^"]*)"\s*:')
# This is the object's start, or what follows a comma.
_KEY_AT_END = re.compile(r'(?:^\{?|(?<=,)) *"?(?P<query>[\w-]*)$')


def complete_line(context: CommandContext, before_cursor: str) -> Completions:
    line = _LINE.fullmatch(before_cursor)
    if line is None:
        return NO_COMPLETIONS
    name = line["name"]
    if line["argument"] is None:
        return _complete_name(context, name)

    command = context.find_command(name)
    if command is not None:
        return _complete_argument(context, command, line["argument"])
    prompt = _find_prompt(context, name)
    if prompt is not None:
        return complete_prompt_argument(context.workspace, prompt, line["argument"])
    spec = find_tool(context.callable_tools, name)
    if spec is None or spec.custom:
        return NO_COMPLETIONS
    return complete_parameter(spec, line["argument"])


def find_nearest_names(context: CommandContext, name: str) -> list[str]:
    """List the names that a mistyped one may have meant, with their slashes."""
    labels = [item.label for item in _list_names(context, with_aliases=True)]
    typed = f"/{name.lower()}"
    started = [label for label in labels if label.startswith(typed)]
    nearest = dict.fromkeys(started + get_close_matches(typed, labels, cutoff=0.7))
    return list(nearest)[:MAX_NEAREST_NAMES]


def _complete_name(context: CommandContext, name: str) -> Completions:
    items = _list_names(context, with_aliases=bool(name))
    is_known = context.find_command(name) or find_tool(context.callable_tools, name)
    return Completions(
        items=rank(name, items, key=lambda item: item.label.removeprefix("/")),
        typed=f"/{name}",
        query=name,
        is_unfinished=not is_known and _find_prompt(context, name) is None,
    )


def _list_names(context: CommandContext, *, with_aliases: bool) -> list[Completion]:
    items = []
    for command in context.commands.values():
        items.append(_offer_name(command.name, command.usage, command.summary, command.key))
        if with_aliases:
            detail = f"The same as /{command.name}"
            items += [_offer_name(alias, command.usage, detail) for alias in command.aliases]
    for prompt in context.workspace.offerings.prompts:
        usage = one_line(prompt.usage, MAX_USAGE_CHARS)
        items.append(_offer_name(prompt.name, usage, describe_prompt(prompt)))
    for spec in context.callable_tools:
        usage = "TEXT" if spec.custom else "{…}"
        items.append(_offer_name(spec.name, usage, one_line(spec.description, MAX_DETAIL_CHARS)))
    return items


def _find_prompt(context: CommandContext, name: str) -> Prompt | None:
    return next((each for each in context.workspace.offerings.prompts if each.name == name), None)


def describe_prompt(prompt: Prompt) -> str:
    return f"Prompt: {prompt.description}" if prompt.description else "Prompt"


def _offer_name(name: str, usage: str, detail: str, key: str = "") -> Completion:
    return Completion(text=f"/{name} ", label=f"/{name}", usage=usage, detail=detail, key=key)


def _complete_argument(context: CommandContext, command: Command, argument: str) -> Completions:
    choices = command.choices(context)
    values = [choice.value.lower() for choice in choices]
    # A placeholder in capitals, as in `/model [NAME]`, stands for more than the choices.
    takes_only_choices = command.usage.islower()
    is_whole = argument.strip().lower() in ("", *values)
    items = [
        Completion(text=choice.value, label=choice.value, detail=choice.detail)
        for choice in rank(argument, choices, key=lambda choice: choice.value)
    ]
    return Completions(
        items=items,
        typed=argument,
        query=argument,
        is_unfinished=takes_only_choices and not is_whole,
    )


def complete_parameter(spec: ToolSpec, arguments: str) -> Completions:
    """Offer the parameters that are still missing, where the JSON so far awaits a name."""
    key = _KEY_AT_END.search(arguments)
    if key is None:
        return NO_COMPLETIONS
    earlier = arguments[: key.start()]
    if earlier and not _is_in_outer_object(earlier):
        return NO_COMPLETIONS

    given = _JSON_KEY.findall(earlier)
    properties = spec.parameters.get("properties", {})
    missing = [name for name in properties if name not in given]
    opening = " " if earlier else "{"
    items = [
        Completion(
            text=f'{opening}"{name}": ',
            label=name,
            detail=_describe_parameter(name, spec.parameters),
        )
        for name in rank(key["query"], missing, key=str)
    ]
    return Completions(
        items=items,
        typed=key[0],
        query=key["query"],
        is_unfinished=bool(arguments),
    )


def _is_in_outer_object(start_of_json: str) -> bool:
    signs = _JSON_STRING.sub("", start_of_json)
    depth = signs.count("{") + signs.count("[") - signs.count("}") - signs.count("]")
    return depth == 1 and '"' not in signs


def _describe_parameter(name: str, parameters: Json) -> str:
    schema = parameters["properties"][name]
    if not isinstance(schema, dict):  # JSON Schema also allows `true`.
        schema = {}
    parts = [_name_type(schema)]
    if name not in parameters.get("required", ()):
        parts.append("optional")
    if schema.get("description"):
        parts.append(one_line(str(schema["description"]), MAX_DETAIL_CHARS))
    return " · ".join(parts)


def _name_type(schema: object) -> str:
    match schema:
        case {"enum": [*values]} | {"type": [*values]}:
            return _join_alternatives(values)
        case {"type": str(name)}:
            return name
        case {"anyOf": [*schemas]}:
            return _join_alternatives([_name_type(each) for each in schemas])
        case {"$ref": str(reference)}:
            return reference.rpartition("/")[2]
        case _:
            return "any"


def _join_alternatives(values: Sequence[object]) -> str:
    return "|".join(map(str, values))
