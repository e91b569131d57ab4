"""Commands that choose the server, the model and the API, and the first start's welcome."""

import asyncio
from importlib import import_module
from typing import TYPE_CHECKING, Any, get_args

from toolchat import paths
from toolchat.config.profiles import GENERIC
from toolchat.config.reading import remember_choice
from toolchat.config.schema import Api
from toolchat.errors import ToolchatError
from toolchat.providers import credentials
from toolchat.providers.local.catalog import MODELS
from toolchat.ui.screens.dialogs import Choice, Picker, Prompt

if TYPE_CHECKING:
    from toolchat.ui.controller import Controller

_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_LOCAL_MODELS = [Choice(name, name, model.label) for name, model in MODELS.items()]


async def _switch(controller: "Controller", key: str = "", **changes: Any) -> None:
    controller.require_idle()
    await controller.chat.choose(key, **changes)

    async def warm_up() -> None:
        if controller.chat.connection:
            await controller.chat.connection.transport()
        controller.server_changed()

    controller.update()
    if controller.chat.connection and controller.chat.connection.profile.model:
        controller.spawn(warm_up())


async def pick_model(controller: "Controller") -> str | None:
    connection = controller.chat.connection
    if connection is None:
        raise ToolchatError("Choose a server first, with /setup.")
    if connection.profile.embedded:
        return await controller.open(Picker("Local model, or the path of a GGUF file", _LOCAL_MODELS, free=True))

    async def listed() -> list[Choice]:
        return [Choice(model.name, model.name, model.price) for model in await (await connection.transport()).models()]

    return await controller.open(Picker("Model", listed, free=True))


async def choose_model(controller: "Controller", argument: str) -> None:
    if model := argument or await pick_model(controller):
        await _switch(controller, model=model)


async def choose_profile(controller: "Controller", argument: str) -> None:
    profiles = controller.chat.config.profiles
    choices = [
        Choice(name, name, each.base_url or "llama.cpp, embedded") for name, each in profiles.items() if name != GENERIC
    ]
    if not (name := argument or await controller.open(Picker("Profile, or a base URL", choices, free=True))):
        return
    if name in profiles and profiles[name].embedded:  # Ask before a download starts.
        if model := await controller.open(Picker("Local model", _LOCAL_MODELS, free=True)):
            await _switch(controller, profile=name, model=model)
        return
    await _switch(controller, **({"profile": GENERIC, "base_url": name} if "://" in name else {"profile": name}))
    if controller.chat.connection and not controller.chat.connection.profile.model:
        await choose_model(controller, "")


async def choose_api(controller: "Controller", argument: str) -> None:
    about = ["Chat Completions", "the Responses API", "markers in the text, for models with no native tools"]
    choices = [Choice(name, name, text) for name, text in zip(get_args(Api), about, strict=True)]
    if api := argument.lower() or await controller.open(Picker("API", choices)):
        if api not in get_args(Api):
            raise ToolchatError(f"There is no API {api!r}. Choose from: {', '.join(get_args(Api))}.")
        await _switch(controller, api=api)


async def choose_effort(controller: "Controller", argument: str) -> None:
    if effort := argument or await controller.open(Picker("Reasoning effort", [Choice(e, e) for e in _EFFORTS])):
        await _switch(controller, effort=effort)
        controller.tell(f"The reasoning effort is now {effort}.")


async def welcome(controller: "Controller", argument: str) -> None:
    config = controller.chat.config

    async def ways() -> list[Choice]:
        discovery = await asyncio.to_thread(import_module, "toolchat.providers.discovery")
        running = await discovery.running_servers(config)
        return [
            *(
                Choice(f"profile {name}", f"Use {name}", f"running at {config.profiles[name].base_url}")
                for name in running
            ),
            Choice("key ", "Paste an API key", "OpenAI, OpenRouter, Groq, DeepSeek, Mistral or Gemini"),
            *(Choice(f"local {each.value}", f"Run {each.label} here", each.detail) for each in _LOCAL_MODELS),
            Choice("local ", "Run a GGUF file here", "a path, or owner/repository/file.gguf on Hugging Face"),
        ]

    way, _, name = (await controller.open(Picker("Welcome. Where should the model come from?", ways)) or "").partition(
        " "
    )
    before = controller.chat.connection
    if way == "profile":
        await choose_profile(controller, name)
    elif way == "key":
        await _paste_key(controller)
    elif way == "local" and (model := name or await controller.open(Prompt("The GGUF file"))):
        await _switch(controller, profile="local", model=model)
    connection = controller.chat.connection
    if connection is None:
        controller.tell("No model is chosen yet; /setup asks again. Tools and past sessions work without one.")
    elif connection is not before:
        try:
            await connection.transport()
        except ToolchatError:  # Already reported. A choice that does not start is not made the default.
            return
        default = config.profiles[connection.server.name].model
        remember_choice(connection.server.name, "" if connection.profile.model == default else connection.profile.model)
        controller.tell(f"Ready. This is now the default, in {paths.from_home(paths.config_file())}.")


async def _paste_key(controller: "Controller") -> None:
    config = controller.chat.config
    choices = [Choice(name, name, each.base_url) for name, each in config.profiles.items() if each.key_env]
    name = await controller.open(Picker("Whose key?", choices))
    if not name or not (typed := await controller.open(Prompt(f"Key for {name}", secret=True))):
        return
    key = credentials.checked_key(typed.strip(), "the prompt")
    await _switch(controller, key, profile=name)
    assert controller.chat.connection
    try:
        await asyncio.to_thread(
            credentials.key_slot(controller.chat.connection.server, config).write, key, credentials.READ_SECONDS
        )
    except credentials.KeyringUnavailable as error:
        controller.tell(f"The key works until you quit, but is not stored. {error}", "warning")
