"""The command that moves to another server, without making it the default."""

import asyncio
from contextlib import suppress

from toolchat.config.address import list_base_urls, looks_like_address, read_api
from toolchat.config.profiles import GENERIC
from toolchat.config.server import ServerChoice
from toolchat.core.errors import ToolchatError
from toolchat.ui.commands.arguments import DEFAULT, find_name, read_choice
from toolchat.ui.commands.context import Command, CommandContext
from toolchat.ui.commands.models import LOOK_UP_SECONDS, pick_local_model, switch, switch_model
from toolchat.ui.dialogs.picker import Choice, Picker
from toolchat.util.urls import mask_url


def _list_profiles(context: CommandContext) -> list[Choice[str]]:
    profiles = context.workspace.settings.config.profiles
    choices = [
        Choice(name, name, mask_url(profile.base_url) or "llama.cpp, embedded")
        for name, profile in profiles.items()
        if profile.base_url or profile.embedded
    ]
    if DEFAULT not in profiles:
        choices.append(Choice(DEFAULT, DEFAULT, "the server of a start with no options"))
    return choices


async def choose_profile(context: CommandContext, argument: str) -> None:
    typed = argument or await _pick_profile(context)
    if not typed:
        return
    context.turns.require_idle()
    choice = await _read_server(context, typed)
    if choice is None:
        return

    await switch(context, choice)
    model = context.conversation.model
    if model.server is not None and model.profile.model:
        place = model.server.place
        context.screen.show_hint(f"The server is now {place}, with {model.profile.model}.")
    else:
        await switch_model(context)


async def _pick_profile(context: CommandContext) -> str | None:
    choices = _list_profiles(context)
    server = context.conversation.model.server
    current = None if server is None else server.name
    if server is not None and server.name == GENERIC:
        current = server.profile.base_url
        choices.insert(0, Choice(current, mask_url(current)))
    picker = Picker(
        "Server",
        choices,
        current=current,
        placeholder="Type to filter, or an address",
        read_typed=_offer_address,
    )
    return await context.tasks.show(picker)


def _offer_address(typed: str) -> Choice[str] | None:
    if not looks_like_address(typed):
        return None
    return Choice(typed, typed, "an address")


async def _read_server(context: CommandContext, typed: str) -> ServerChoice | None:
    settings = context.workspace.settings
    profiles = settings.config.profiles
    if looks_like_address(typed) and find_name(typed, profiles) is None:
        return await _read_address(context, typed)

    name = read_choice("profile", typed, _list_profiles(context))
    if name not in profiles:
        choice = context.conversation.model.default_choice
        if settings.choose_server(choice) is None:
            raise ToolchatError("There is no default server yet. /setup chooses one.")
        return choice
    if not profiles[name].embedded:
        return ServerChoice(profile=name)

    # The model is asked for first, since switching starts its download.
    model_name = await pick_local_model(context)
    if model_name is None:
        return None
    return ServerChoice(profile=name, model=model_name)


async def _read_address(context: CommandContext, address: str) -> ServerChoice:
    """Where an address can mean several base URLs, ask the server which one it has."""
    api = read_api(address)
    choices = [
        ServerChoice(profile=GENERIC, base_url=url, api=api) for url in list_base_urls(address)
    ]
    if len(choices) > 1:
        onboarding = context.workspace.start_onboarding(context.conversation)
        with suppress(ToolchatError, TimeoutError):  # The model's picker will say what is wrong.
            working = await asyncio.wait_for(onboarding.try_server(choices), LOOK_UP_SECONDS)
            return working.choice
    return choices[0]


COMMANDS = (
    Command(
        "profile",
        choose_profile,
        "Move to another server, by its profile or address",
        usage="[NAME|ADDRESS|default]",
        details="The change holds until you quit. /setup makes a server the default.",
        choices=_list_profiles,
    ),
)
