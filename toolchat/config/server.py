"""Chooses a server. Options win over the environment, which wins over the config file."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from toolchat.config.headers import move_profile
from toolchat.config.profiles import GENERIC, for_model
from toolchat.config.schema import Api, Config, Profile
from toolchat.config.set_fields import SetField, add_to_extra_body
from toolchat.core.errors import ConfigError
from toolchat.util.urls import mask_url, read_origin, trim_base_url

NO_SERVER = (
    "No server is chosen. Set a provider's key such as OPENAI_API_KEY, "
    "pass --base-url or --profile, or start `toolchat` to be guided."
)


@dataclass(frozen=True, kw_only=True)
class ServerChoice:
    """What the user has asked for. Whatever is None comes from the config or the profile."""

    profile: str | None = None
    base_url: str | None = None
    model: str | None = None
    api: Api | None = None
    strict: bool | None = None
    effort: str | None = None
    set_fields: tuple[SetField, ...] = ()


@dataclass(frozen=True)
class Server:
    """A named profile, with the user's choices and its model's features applied."""

    name: str
    profile: Profile
    choice: ServerChoice = field(default=ServerChoice(), compare=False)

    def with_model(self, model: str) -> "Server":
        """Apply the model's features, and then the user's choices, which win."""
        profile = for_model(self.profile, model)
        choice = self.choice
        if choice.api is not None:
            profile = replace(profile, api=choice.api)
        if choice.strict is not None:
            profile = replace(profile, strict=choice.strict)
        if choice.effort is not None:
            profile = replace(profile, reasoning_effort=choice.effort)
        extra_body = add_to_extra_body(profile.extra_body, choice.set_fields)
        return replace(self, profile=replace(profile, extra_body=extra_body))

    @property
    def place(self) -> str:
        """This is what the user calls the server: its profile, or else its host and port."""
        if self.name == GENERIC:
            return urlsplit(self.profile.base_url).netloc
        return self.name

    @property
    def title(self) -> str:
        return f"{self.place} · {self.profile.model or 'no model yet'} · {self.profile.api}"

    @property
    def origin(self) -> str:
        """The origin names the API, server and model. A reply's opaque data goes only there."""
        profile = self.profile
        return f"{profile.api} {mask_url(profile.base_url) or self.name} {profile.model}"

    @property
    def address(self) -> str:
        """One connection can serve all the choices that have the same address."""
        if self.profile.embedded:
            return f"local {self.profile.model}"
        return f"{self.name} {self.profile.base_url}"


def url_origin(url: str) -> str:
    """Return the scheme, host and port of a server's address. A key is bound to these."""
    with suppress(ValueError):
        has_user_name = "@" in urlsplit(url).netloc
        if not has_user_name and url.isprintable():
            return read_origin(url)
    advice = "Write it like http://localhost:8080/v1"
    if "@" in url:  # It is not repeated, since it may hold a password.
        raise ConfigError(f"That is not a server's address. {advice}, with no user or password.")
    raise ConfigError(f"{mask_url(url)!r} is not a server's address. {advice}.")


def home_url(profile: Profile, variables: Mapping[str, str]) -> str:
    """Return where a profile points, which is the only place that its key may go to."""
    uses_openai_key = profile.key_env == "OPENAI_API_KEY"
    if uses_openai_key and profile.base_url.startswith("https://api.openai.com/"):
        return variables.get("OPENAI_BASE_URL") or profile.base_url
    return profile.base_url


def choose_server(
    choice: ServerChoice,
    config: Config,
    variables: Mapping[str, str],
) -> Server | None:
    """Work out the server to use, or return None if nothing points at one, as at a first start."""
    if not choice.profile and not choice.base_url and variables.get("OPENAI_BASE_URL"):
        choice = replace(choice, profile=GENERIC, base_url=variables["OPENAI_BASE_URL"])

    name = _profile_name(choice, config, variables)
    if name is None:
        return None
    profile = config.profiles[name]

    base_url = trim_base_url(choice.base_url or home_url(profile, variables))
    if not profile.embedded:
        _check_base_url(name, base_url)

    server = Server(name, profile, choice).with_model(choice.model or profile.model)
    return replace(server, profile=move_profile(server.profile, base_url))


def _profile_name(choice: ServerChoice, config: Config, variables: Mapping[str, str]) -> str | None:
    name = (choice.profile or config.profile).strip()
    if not name:
        if choice.base_url:
            name = GENERIC
        else:
            return _profile_with_key(config, variables)

    if name not in config.profiles:
        name = name.lower()
    if name not in config.profiles:
        names = ", ".join(config.profiles)
        raise ConfigError(f"There is no profile {name!r}. Choose from: {names}.")

    # An address means a server that is already running.
    if choice.base_url and config.profiles[name].embedded:
        return GENERIC
    return name


def _profile_with_key(config: Config, variables: Mapping[str, str]) -> str | None:
    for name, profile in config.profiles.items():
        if variables.get(profile.key_env):
            return name
    return None


def _check_base_url(profile_name: str, base_url: str) -> None:
    if not base_url:
        raise ConfigError(
            f"The profile {profile_name} has no base_url. Set it in the config or pass --base-url."
        )
    url_origin(base_url)
