"""Merges what a session remembers with the options that it is resumed with."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from toolchat.config.options import Options
from toolchat.config.plugin_setup import ToolSource
from toolchat.config.settings import Settings
from toolchat.config.setup import REMEMBERED_OPTIONS, SERVER_OPTIONS, Setup
from toolchat.config.setup_text import describe_setup, flag_of
from toolchat.core.errors import ConfigError
from toolchat.core.events import Notice
from toolchat.util.environment import Environment
from toolchat.util.masking import MASK
from toolchat.util.urls import mask_url

_NOTHING = Setup()


@dataclass(frozen=True)
class Restored:
    settings: Settings
    """Their options are the given ones, with the remembered ones filled in."""
    taken: Setup
    """This much of the remembered setup is in force."""
    notices: list[Notice]


def restore(remembered: Setup, given: Options, environment: Environment, resume: str) -> Restored:
    """Load a session's settings, or raise ConfigError if something that it needs is gone.

    `resume` is the session's id. This blocks on the disk.
    """
    launch = Settings.load(given, environment)
    wanted = _forget(remembered, given.forget)
    _require_restrictions(wanted, resume)
    taken = _drop_replaced(wanted, given)
    replaced = _list_replaced(wanted, taken, given)
    taken, warnings = _drop_masked(taken)
    taken = _find_server(taken, launch, resume)
    _require_paths(taken, resume)

    options = _fill_in(given, taken)
    settings = launch if options == given else Settings.load(options, environment)
    warnings += _warn_of_moved_server(taken, settings)

    sentences = _describe(taken, replaced, given)
    notices = [Notice(" ".join(sentences))] if sentences else []
    notices += [Notice(text, "warning") for text in warnings]
    return Restored(settings, taken, notices)


# Choosing


def _without(setup: Setup, names: Iterable[str]) -> Setup:
    return replace(setup, **{name: getattr(_NOTHING, name) for name in names})


def _forget(setup: Setup, flags: tuple[str, ...]) -> Setup:
    if "all" in flags:
        return _NOTHING
    if "server" in flags:
        setup = _without(setup, SERVER_OPTIONS)
    names = (*REMEMBERED_OPTIONS, "switched_off")
    return _without(setup, [name for name in names if flag_of(name) in flags])


def _is_given(given: Options, name: str) -> bool:
    """A variable such as TOOLCHAT_MODEL is a standing default, which a session wins over."""
    return getattr(given, name) != getattr(_NOTHING, name) and name not in given.from_variables


def _drop_replaced(setup: Setup, given: Options) -> Setup:
    if given.names_server:
        setup = _without(setup, SERVER_OPTIONS)
    names = [name for name in REMEMBERED_OPTIONS if name != "deny" and _is_given(given, name)]
    return _without(setup, names)


def _list_replaced(wanted: Setup, taken: Setup, given: Options) -> list[str]:
    """Name the options that the session had, and that now have another value or none."""
    names = []
    for name in REMEMBERED_OPTIONS:
        is_implied = name in ("profile", "model") and getattr(given, name) is None
        now = (getattr(taken, name), getattr(given, name))
        if getattr(wanted, name) not in now and not is_implied:
            names.append(name)
    return names


def _fill_in(given: Options, taken: Setup) -> Options:
    values: dict[str, Any] = {}
    for name in REMEMBERED_OPTIONS:
        # Even what is unset belongs to the server, so TOOLCHAT_MODEL cannot follow it there.
        is_servers = taken.has_server and name in SERVER_OPTIONS and not _is_given(given, name)
        if is_servers or getattr(taken, name) != getattr(_NOTHING, name):
            values[name] = getattr(taken, name)
    values["deny"] = tuple(dict.fromkeys(taken.deny + given.deny))
    if taken.mcp:
        values["mcp_folder"] = taken.mcp_folder
    return replace(given, **values)


# What is lost or gone


def _require_restrictions(setup: Setup, resume: str) -> None:
    """A session never opens with less forbidden than it had, unless the user says so."""
    command = f"toolchat --resume {resume} --forget"
    if setup.origin == "damaged":
        raise ConfigError(
            "This session's setup cannot be read, so its server, tools and deny rules are lost. "
            f"Give them anew, after `{command} all`."
        )
    if any(MASK in rule for rule in setup.deny):
        (rules,) = describe_setup(Setup(deny=setup.deny))
        raise ConfigError(
            "A deny rule of this session held a key, which is never stored. "
            f"Put it back in: `{command} deny {rules}`."
        )
    if any(MASK in name for name in setup.switched_off):
        raise ConfigError(
            "This session had a tool switched off whose name is masked like a key. "
            f"Resume it with all of them on: `{command} switched-off`."
        )


def _drop_masked(setup: Setup) -> tuple[Setup, list[str]]:
    """Leave out each value that was stored without its key, and say so."""
    warnings = []
    for name in REMEMBERED_OPTIONS:
        value = getattr(setup, name)
        if name == "base_url" or MASK not in str(value):
            continue
        kept = None
        if isinstance(value, tuple):
            kept = tuple(each for each in value if MASK not in str(each))
            value = tuple(each for each in value if each not in kept)
        changes: dict[str, Any] = {name: value}
        (lost,) = describe_setup(Setup(**changes))
        warnings.append(f"Not restored, since no key is stored: {lost}. Give it again.")
        changes[name] = kept
        setup = replace(setup, **changes)
    return setup, warnings


def _find_server(setup: Setup, launch: Settings, resume: str) -> Setup:
    """The history must not go to another server only because its own cannot be found."""
    way_on = (
        f"Choose a server with `toolchat --resume {resume} --profile NAME` or `--base-url URL`, "
        "or take the default one with `--forget server`."
    )
    if setup.base_url and MASK in setup.base_url:
        chosen = launch.server.profile.base_url if launch.server else ""
        if launch.environment.masker.mask(mask_url(chosen)) != setup.address:
            raise ConfigError(
                f"This session's address, {setup.base_url}, held a key, which is never stored. "
                + way_on
            )
        setup = replace(setup, base_url=chosen)
    if setup.profile and setup.profile not in launch.config.profiles:
        raise ConfigError(
            f"This session's profile {setup.profile!r} is no longer in the config. {way_on}"
        )
    return setup


def _require_paths(setup: Setup, resume: str) -> None:
    problems = []
    flags = []
    for name in REMEMBERED_OPTIONS:
        value = getattr(setup, name)
        values = value if isinstance(value, tuple) else (value,)
        sources = [ToolSource.parse(each) for each in values if isinstance(each, Path)]
        missing = [str(each.written) for each in sources if not os.access(each.path, os.F_OK)]
        if missing:
            problems.append(f"--{flag_of(name)} {', '.join(missing)}")
            flags.append(flag_of(name))
    if problems:
        forgetting = " ".join(f"--forget {flag}" for flag in flags)
        raise ConfigError(
            f"This session needs what is gone: {'; '.join(problems)}. Give the option anew, "
            f"or resume without it: `toolchat --resume {resume} {forgetting}`."
        )


def _warn_of_moved_server(taken: Setup, settings: Settings) -> list[str]:
    if not taken.has_server or settings.server is None:
        return []
    address = settings.environment.masker.mask(mask_url(settings.server.profile.base_url))
    if address == taken.address:
        return []
    return [f"The profile {taken.profile} led to {taken.address}, and now leads to {address}."]


# Telling the user


def _describe(taken: Setup, replaced: list[str], given: Options) -> list[str]:
    sentences = []
    names = [name for name in REMEMBERED_OPTIONS if name != "profile" or not taken.base_url]
    shown = replace(taken, base_url=taken.base_url and mask_url(taken.base_url))
    parts = describe_setup(shown, given.workspace, names)
    if parts:
        source = "the imported session" if taken.origin == "imported" else "the session"
        sentences.append(f"Restored from {source}: {' '.join(parts)}.")
    if taken.origin == "imported" and not given.tools and not given.mcp:
        sentences.append("An import brings no plugins or servers. Use --tools or --mcp.")
    if replaced:
        flags = ", ".join(f"--{flag_of(name)}" for name in replaced)
        sentences.append(f"Your options replace the session's {flags}.")
    return sentences
