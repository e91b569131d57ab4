"""Commands that change the model, the API and the effort on the server that is in use."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from typing import Any, cast

from toolchat.config.schema import Api, Profile
from toolchat.config.server import Server, ServerChoice
from toolchat.core.errors import ToolchatError
from toolchat.dialects import DIALECTS
from toolchat.engine.onboarding import LOCAL_MODELS, ModelInfo
from toolchat.ui.commands.arguments import DEFAULT, choose, find_name
from toolchat.ui.commands.context import Command, CommandContext
from toolchat.ui.dialogs.fuzzy import rank
from toolchat.ui.dialogs.picker import Choice, Picker

# Later input waits while a typed name is looked up, so a slow server's list is done without.
LOOK_UP_SECONDS = 3

LOCAL_CHOICES = tuple(Choice(name, name, model.label) for name, model in LOCAL_MODELS.items())

_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_UNLISTED = "not in the server's list"

# A server may have a model that is named "default", so the picker's line has another value.
_PROFILES_MODEL = ""


async def switch(context: CommandContext, choice: ServerChoice) -> None:
    context.turns.require_idle()
    model = context.conversation.model
    await model.switch(choice)
    if model.profile.model:
        context.tasks.start(model.connect)


def require_server(context: CommandContext) -> Server:
    server = context.conversation.model.server
    if server is None:
        raise ToolchatError("Choose a server first, with /setup.")
    return server


def choice_in_use(context: CommandContext) -> ServerChoice:
    """This names the model too, in case it was taken as the server's only one."""
    model = context.conversation.model
    profile = require_server(context).profile
    if model.follows_request:
        return model.choice
    return replace(model.choice, model=profile.model)


def _profile_without(context: CommandContext, **unset: Any) -> Profile:
    """Return the profile as it would be if these fields of the choice had not been set."""
    model = context.conversation.model
    if model.server is None:
        return Profile()
    server = context.workspace.settings.choose_server(replace(choice_in_use(context), **unset))
    return Profile() if server is None else server.profile


# The model


async def choose_model(context: CommandContext, argument: str) -> None:
    require_server(context)
    if not argument:
        await switch_model(context)
        return
    context.turns.require_idle()
    name = await _read_model_name(context, argument)
    if name is not None:
        await _use_model(context, name)


async def switch_model(context: CommandContext) -> bool:
    """Switch to a model that the user picks, and tell whether they did."""
    name = await _pick_model(context)
    if name is None:
        return False
    await _use_model(context, name)
    return True


async def _use_model(context: CommandContext, name: str) -> None:
    model = context.conversation.model
    await switch(context, replace(model.choice, model=name or None))
    described = model.profile.model or "the server's only one"
    context.screen.show_hint(f"The model is now {described}.")


async def _read_model_name(context: CommandContext, typed: str) -> str | None:
    """Look a name up. If the server does not list it, the user picks it or one like it."""
    if typed.lower() == DEFAULT:
        return _PROFILES_MODEL
    if context.conversation.model.profile.embedded:
        return _read_local_model(typed)

    listed: list[ModelInfo] = []
    with suppress(ToolchatError, TimeoutError):
        listed = await asyncio.wait_for(context.conversation.model.list_models(), LOOK_UP_SECONDS)
    name = find_name(typed, (info.name for info in listed))
    if name is not None:
        return name
    if offer_unlisted_model(typed) is None and not rank(typed, listed, attrgetter("name")):
        raise ToolchatError(f"No model matches {typed!r}. /model lists them.")
    if not listed:
        return typed
    choices = make_model_choices(listed)
    picker = Picker("Model", choices, typed=typed, read_typed=offer_unlisted_model)
    return await context.tasks.show(picker)


def _read_local_model(typed: str) -> str:
    name = find_name(typed, LOCAL_MODELS)
    if name is not None:
        return name
    if typed.lower().endswith(".gguf") or "/" in typed:
        return typed
    raise ToolchatError(f"/model takes {', '.join(LOCAL_MODELS)} or a GGUF file, not {typed!r}.")


async def _pick_model(context: CommandContext) -> str | None:
    model = context.conversation.model
    profile = require_server(context).profile
    if profile.embedded:
        return await pick_local_model(context, profile.model)

    async def list_choices() -> list[Choice[str]]:
        choices = make_model_choices(await model.list_models())
        if profile.model and profile.model not in (choice.value for choice in choices):
            choices.insert(0, Choice(profile.model, profile.model, _UNLISTED))
        usual_model = _profile_without(context, model=None).model
        own = context.conversation.own_request
        if own is not None and own.parsed.model:
            choices.append(Choice(_PROFILES_MODEL, DEFAULT, f"the request's: {own.parsed.model}"))
        elif usual_model:
            choices.append(Choice(_PROFILES_MODEL, DEFAULT, f"the profile's: {usual_model}"))
        return choices

    current = profile.model or None
    picker = Picker("Model", list_choices, current=current, read_typed=offer_unlisted_model)
    return await context.tasks.show(picker)


async def pick_local_model(context: CommandContext, current: str | None = None) -> str | None:
    picker = Picker(
        "Local model, or the path of a GGUF file",
        LOCAL_CHOICES,
        current=current,
        read_typed=lambda typed: Choice(typed, typed, "a file"),
    )
    return await context.tasks.show(picker)


def make_model_choices(models: Sequence[ModelInfo]) -> list[Choice[str]]:
    return [Choice(info.name, info.name, info.price) for info in models]


def offer_unlisted_model(typed: str) -> Choice[str] | None:
    """Servers take more names than they list, such as aliases, but none with a space."""
    if len(typed.split()) > 1:
        return None
    return Choice(typed, typed, _UNLISTED)


def _list_known_models(context: CommandContext) -> list[Choice[str]]:
    model = context.conversation.model
    choices = LOCAL_CHOICES if model.profile.embedded else make_model_choices(model.listed_models)
    owner = "request" if model.follows_request else "profile"
    return [*choices, Choice(DEFAULT, DEFAULT, f"the {owner}'s model")]


# The API


def _list_apis(context: CommandContext) -> list[Choice[str]]:
    choices = [Choice(name, name, dialect.summary) for name, dialect in DIALECTS.items()]
    usual_api = _profile_without(context, api=None).api
    return [*choices, Choice(DEFAULT, DEFAULT, f"the profile's: {usual_api}")]


async def choose_api(context: CommandContext, argument: str) -> None:
    current = require_server(context).profile.api
    name = await choose(context, "api", argument, title="API", current=current)
    if name is None:
        return
    api = None if name == DEFAULT else cast(Api, name)
    if context.conversation.own_request is not None:
        context.conversation.own_request.require_api(api)
    await switch(context, replace(choice_in_use(context), api=api))
    context.screen.show_hint(f"The API is now {context.conversation.model.profile.api}.")


# The effort


def _list_efforts(context: CommandContext) -> list[Choice[str]]:
    # An option or a profile may name a level that only its own server knows.
    configured = (
        context.workspace.settings.options.effort,
        _profile_without(context, effort=None).reasoning_effort,
    )
    efforts = dict.fromkeys([*_EFFORTS, *filter(None, configured)])
    efforts.pop(DEFAULT, None)
    choices = [Choice(effort, effort) for effort in efforts]
    return [*choices, Choice(DEFAULT, DEFAULT, "ask for no level")]


async def choose_effort(context: CommandContext, argument: str) -> None:
    current = require_server(context).profile.reasoning_effort or DEFAULT
    effort = await choose(context, "effort", argument, title="Reasoning effort", current=current)
    if effort is None:
        return
    if effort == DEFAULT:
        # None would bring back the profile's level.
        await switch(context, replace(choice_in_use(context), effort=""))
        context.screen.show_hint("The reasoning effort is now unset.")
    else:
        await switch(context, replace(choice_in_use(context), effort=effort))
        context.screen.show_hint(f"The reasoning effort is now {effort}.")


COMMANDS = (
    Command(
        "model",
        choose_model,
        "Choose a model",
        usage="[NAME|default]",
        details="A name that the server does not list opens the list, with the nearest first.",
        choices=_list_known_models,
    ),
    Command(
        "effort",
        choose_effort,
        "Set the reasoning effort",
        usage="[low|medium|high|…|default]",
        details="default also unsets a level that came from --effort or from the profile.",
        choices=_list_efforts,
    ),
    Command(
        "api",
        choose_api,
        "Use chat, responses, messages or text markers",
        usage="[chat|responses|messages|text|default]",
        details="The conversation goes on, and is sent in the new API's form.",
        choices=_list_apis,
    ),
)
