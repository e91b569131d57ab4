"""Completes the arguments of an MCP server's prompt."""

from toolchat.core.errors import ToolchatError
from toolchat.core.offerings import Argument, Prompt
from toolchat.core.prompt_arguments import (
    Word,
    can_be_named,
    read_arguments,
    split_words,
    write_value,
)
from toolchat.engine.workspace import Workspace
from toolchat.ui.chat.completion import NO_COMPLETIONS, Completion, Completions
from toolchat.ui.dialogs.fuzzy import rank


def complete_prompt_argument(workspace: Workspace, prompt: Prompt, text: str) -> Completions:
    """Offer the server's values for the argument at the cursor, and the names still missing."""
    words = split_words(text)
    is_in_word = bool(words) and words[-1].end == len(text)
    word = words[-1] if is_in_word else Word(None, "", len(text), len(text))
    try:
        given = read_arguments(prompt, text[: word.start])
    except ToolchatError:  # It is reported when the line is sent.
        return NO_COMPLETIONS

    missing = [each for each in prompt.arguments if each.name not in given]
    candidates = [each for each in missing if word.name in (None, each.name)]
    if not candidates:
        return NO_COMPLETIONS
    name = candidates[0].name
    start = "" if word.name is None else f"{name}="
    values = workspace.offerings.suggest(prompt, name, word.value, given)
    items = [
        Completion(text=f"{start}{write_value(value)} ", label=value, detail=name)
        for value in rank(word.value, values, key=str)
    ]
    if word.name is None:
        started = [each for each in missing if each.name.startswith(word.value)]
        items += [_offer_name(each) for each in started if can_be_named(each.name)]
    items.sort(key=lambda item: not item.label.lower().startswith(word.value.lower()))
    return Completions(items=items, typed=text[word.start :], query=word.value)


def _offer_name(argument: Argument) -> Completion:
    need = "required" if argument.is_required else "optional"
    detail = " · ".join(filter(None, (need, argument.description)))
    return Completion(
        text=f"{argument.name}=", label=f"{argument.name}=", detail=detail, awaits_value=True
    )
