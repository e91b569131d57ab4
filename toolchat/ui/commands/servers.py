"""Commands that choose the server, the model and the API, and the first start's welcome."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import cast

from toolchat.config.profiles import GENERIC
from toolchat.config.schema import Api
from toolchat.config.server import ServerChoice
from toolchat.core.errors import ToolchatError
from toolchat.dialects import DIALECTS
from toolchat.engine.onboarding import LOCAL_MODELS, Onboarding
from toolchat.ui.commands.context import CommandContext
from toolchat.ui.dialogs.picker import Choice, FreeTextPicker, Picker
from toolchat.ui.dialogs.prompt import Prompt

_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_LOCAL_CHOICES = tuple(Choice(name, name, model.label) for name, model in LOCAL_MODELS.items())

# Each line of the welcome leads to one of these.
_SetupStep = Callable[[], Awaitable[None]]


async def _switch(context: CommandContext, choice: ServerChoice) -> None:
    context.turns.require_idle()
    await context.conversation.model.switch(choice)
    _start_connecting(context)


def _start_connecting(context: CommandContext) -> None:
    model = context.conversation.model
    if model.profile.model:
        context.tasks.start(model.connect)


async def choose_model(context: CommandContext, argument: str) -> None:
    await switch_model(context, argument or None)


async def switch_model(context: CommandContext, name: str | None = None) -> bool:
    """Switch to a model, which the user picks if it is not named. Tell whether they did."""
    name = name or await _pick_model(context)
    if name is None:
        return False
    await _switch(context, replace(context.conversation.model.choice, model=name))
    return True


async def _pick_model(context: CommandContext) -> str | None:
    model = context.conversation.model
    if model.server is None:
        raise ToolchatError("Choose a server first, with /setup.")
    if model.profile.embedded:
        title = "Local model, or the path of a GGUF file"
        return await context.tasks.show(FreeTextPicker(title, _LOCAL_CHOICES))

    async def list_choices() -> list[Choice[str]]:
        return [Choice(info.name, info.name, info.price) for info in await model.list_models()]

    return await context.tasks.show(FreeTextPicker("Model", list_choices))


async def choose_profile(context: CommandContext, argument: str) -> None:
    profiles = context.workspace.settings.config.profiles
    choices = [
        Choice(name, name, profile.base_url or "llama.cpp, embedded")
        for name, profile in profiles.items()
        if name != GENERIC
    ]
    name = argument or await context.tasks.show(FreeTextPicker("Profile, or a base URL", choices))
    if not name:
        return

    if name in profiles and profiles[name].embedded:
        # The model is asked for first, since switching starts its download.
        model_name = await context.tasks.show(FreeTextPicker("Local model", _LOCAL_CHOICES))
        if model_name:
            await _switch(context, ServerChoice(profile=name, model=model_name))
        return

    if "://" in name:
        await _switch(context, ServerChoice(profile=GENERIC, base_url=name))
    else:
        await _switch(context, ServerChoice(profile=name))
    if not context.conversation.model.profile.model:
        await switch_model(context)


async def choose_api(context: CommandContext, argument: str) -> None:
    choices = [Choice(name, name, dialect.summary) for name, dialect in DIALECTS.items()]
    api = argument.lower() or await context.tasks.show(Picker("API", choices))
    if not api:
        return
    if api not in DIALECTS:
        raise ToolchatError(f"There is no API {api!r}. Choose from: {', '.join(DIALECTS)}.")
    await _switch(context, replace(context.conversation.model.choice, api=cast(Api, api)))


async def choose_effort(context: CommandContext, argument: str) -> None:
    choices = [Choice(effort, effort) for effort in _EFFORTS]
    effort = argument or await context.tasks.show(Picker("Reasoning effort", choices))
    if effort:
        await _switch(context, replace(context.conversation.model.choice, effort=effort))
        context.screen.show_notice(f"The reasoning effort is now {effort}.")


async def set_up(context: CommandContext, _argument: str) -> None:
    """Lead the user to a server, and make it the default."""
    onboarding = context.workspace.start_onboarding(context.conversation)
    list_steps = partial(_list_setup_steps, context, onboarding)
    welcome = Picker("Welcome. Where should the model come from?", list_steps)
    step = await context.tasks.show(welcome)
    if step is not None:
        await step()

    if context.conversation.model.server is None:
        context.screen.show_notice(
            "No model is chosen yet; /setup asks again. Tools and past sessions work without one."
        )
        return
    with context.tasks.accepting_input():  # A local model may have to be downloaded first.
        config_file = await onboarding.save_default()
    if config_file is not None:
        place = context.workspace.settings.environment.folders.abbreviate(config_file)
        context.screen.show_notice(f"Ready. This is now the default, in {place}.")


async def _list_setup_steps(
    context: CommandContext,
    onboarding: Onboarding,
) -> list[Choice[_SetupStep]]:
    profiles = context.workspace.settings.config.profiles
    choices: list[Choice[_SetupStep]] = []

    def offer(step: _SetupStep, label: str, detail: str) -> None:
        choices.append(Choice(step, label, detail))

    for name in await onboarding.find_running_servers():
        use_profile = partial(choose_profile, context, name)
        offer(use_profile, f"Use {name}", f"running at {profiles[name].base_url}")
    offer(
        partial(_paste_key, context, onboarding),
        "Paste an API key",
        "OpenAI, OpenRouter, Groq, DeepSeek, Mistral or Gemini",
    )
    for name, model in LOCAL_MODELS.items():
        offer(partial(_run_locally, context, name), f"Run {name} here", model.label)
    offer(
        partial(_run_gguf_file, context),
        "Run a GGUF file here",
        "a path, or owner/repository/file.gguf on Hugging Face",
    )
    return choices


async def _paste_key(context: CommandContext, onboarding: Onboarding) -> None:
    profiles = context.workspace.settings.config.profiles
    choices = [
        Choice(name, name, profile.base_url)
        for name, profile in profiles.items()
        if profile.key_env
    ]
    name = await context.tasks.show(Picker("Whose key?", choices))
    if name is None:
        return
    key = await context.tasks.show(Prompt(f"Key for {name}", secret=True))
    if not key:
        return

    context.turns.require_idle()
    warning = await onboarding.use_key(name, key)
    _start_connecting(context)
    if warning is not None:
        context.screen.show_notice(warning, "warning")


async def _run_locally(context: CommandContext, model_name: str) -> None:
    await _switch(context, ServerChoice(profile="local", model=model_name))


async def _run_gguf_file(context: CommandContext) -> None:
    file = await context.tasks.show(Prompt("The GGUF file"))
    if file:
        await _run_locally(context, file)
