"""What a launch asked for. Options win over the environment, which wins over the file."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from toolchat.config.profiles import GENERIC, for_model
from toolchat.config.schema import Api, AskLevel, Config, Profile
from toolchat.errors import ConfigError


@dataclass(frozen=True, kw_only=True)
class Options:
    profile: str | None = None
    base_url: str | None = None
    model: str | None = None
    api: Api | None = None
    strict: bool | None = None
    effort: str | None = None
    system: str | None = None
    workspace: Path = field(default_factory=Path.cwd)
    tools: tuple[Path, ...] = ()
    no_builtin: bool = False
    mcp: tuple[Path, ...] = ()
    ask: AskLevel | None = None
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    tool_choice: str | None = None
    allowed_tools: str | None = None
    no_parallel: bool = False
    continue_latest: bool = False
    resume: str | None = None


@dataclass(frozen=True)
class Server:
    """A profile with the user's overrides and its model's features applied."""

    name: str
    profile: Profile

    @property
    def title(self) -> str:
        place = urlsplit(self.profile.base_url).netloc if self.name == GENERIC else self.name
        return f"{place} · {self.profile.model or 'no model yet'} · {self.profile.api}"


def origin(url: str) -> str:
    """Scheme, host and port: what a key is bound to."""
    try:
        parts = urlsplit(url)
        default_port = {"http": 80, "https": 443}[parts.scheme]
        if parts.hostname and "@" not in parts.netloc and url.isprintable():
            return f"{parts.scheme}://{parts.hostname}:{parts.port or default_port}"
    except (KeyError, ValueError):
        pass
    raise ConfigError(f"{url!r} is not a server's address. Write it like http://localhost:8080/v1.")


def home_url(profile: Profile) -> str:
    """Where a profile points, and so where its key may go."""
    if profile.key_env == "OPENAI_API_KEY" and profile.base_url.startswith("https://api.openai.com/"):
        return os.environ.get("OPENAI_BASE_URL") or profile.base_url
    return profile.base_url


def choose_server(options: Options, config: Config) -> Server | None:
    """None when nothing points at a server: a first start."""
    name, base_url = options.profile, options.base_url
    if not name and not base_url and (base_url := os.environ.get("OPENAI_BASE_URL")):
        name = GENERIC
    name = (name or config.profile).strip()
    if not name and not base_url:
        name = next((n for n, p in config.profiles.items() if os.environ.get(p.key_env)), "")
        if not name:
            return None
    name = name or GENERIC
    if name not in config.profiles and (name := name.lower()) not in config.profiles:
        raise ConfigError(f"There is no profile {name!r}. Choose from: {', '.join(config.profiles)}.")
    if base_url and config.profiles[name].embedded:
        name = GENERIC
    profile = config.profiles[name]
    base_url = (base_url or home_url(profile)).strip().rstrip("/")
    if not profile.embedded:
        if not base_url:
            raise ConfigError(f"The profile {name} has no base_url. Set it in the config or pass --base-url.")
        origin(base_url)
    asked: dict[str, Any] = {"api": options.api, "strict": options.strict, "reasoning_effort": options.effort}
    profile = for_model(profile, options.model or profile.model)
    return Server(name, replace(profile, base_url=base_url, **{k: v for k, v in asked.items() if v is not None}))
