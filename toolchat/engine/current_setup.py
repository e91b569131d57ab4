"""Gathers the setup that a conversation has now, from wherever the user can change it."""

from dataclasses import replace
from pathlib import Path

from toolchat.config.schema import AskLevel
from toolchat.config.server import Server, ServerChoice
from toolchat.config.settings import Settings
from toolchat.config.setup import Setup
from toolchat.engine.model import Model
from toolchat.engine.parts import Parts
from toolchat.util.urls import mask_url, trim_base_url


def find_current_setup(parts: Parts, model: Model, prompt: str | None) -> Setup:
    """`prompt` is the one that the user chose, if they did. Keys are still in the result."""
    policy = parts.gate.policy
    choice = model.choice
    setup = _read_settings(parts.settings, choice, policy.ask_level)
    if model.server is not None:
        lasting = model.lasting_choice
        setup = replace(setup, effort=lasting.effort)
        if lasting.profile != choice.profile:  # The server has become a profile since the launch.
            setup = replace(setup, profile=lasting.profile)
    setup = replace(setup, stubs=parts.gate.stubs.path)
    if model.follows_request and not choice.model:  # The profile's would replace the request's.
        setup = replace(setup, model=None)
    return replace(setup, system=prompt, switched_off=tuple(sorted(policy.switches.off)))


def _read_settings(settings: Settings, choice: ServerChoice, ask_level: AskLevel) -> Setup:
    """What a config file gives is left out, since that is read again. The server is named."""
    options = replace(settings.options, **vars(choice))
    is_configs_level = options.ask is None and ask_level == settings.config.ask
    options = replace(options, ask=None if is_configs_level else ask_level)
    setup = Setup.from_options(replace(options, system=options.system or None))
    server = settings.choose_server(choice)
    if server is None:
        return setup
    return replace(
        setup,
        profile=server.name,
        base_url=_pin_base_url(server, settings),
        model=_pin_model(server),
        address=mask_url(server.profile.base_url),
    )


def _pin_base_url(server: Server, settings: Settings) -> str | None:
    """A profile's own address stays in the config, with any key that it holds."""
    if server.profile.base_url == trim_base_url(settings.config.profiles[server.name].base_url):
        return None
    return server.profile.base_url


def _pin_model(server: Server) -> str | None:
    model = server.profile.model
    # `owner/repository/file.gguf` is no path, and one with `~` is the same from anywhere.
    is_relative = model.startswith(".") or (model.count("/") < 2 and not model.startswith("~"))
    if server.profile.embedded and model.endswith(".gguf") and is_relative:
        return str(Path(model).absolute())
    return model or None
