"""Reads a program's request into all that its record needs."""

import asyncio
from dataclasses import dataclass

from toolchat.config.profiles import BUILT_IN
from toolchat.config.schema import Profile
from toolchat.config.settings import Settings
from toolchat.core.tools import Json
from toolchat.dialects import dialect_named
from toolchat.dialects.foreign.bodies import list_credentials
from toolchat.dialects.foreign.parsed import ParsedRequest, RequestError
from toolchat.providers import prices
from toolchat.sdk.exact_json import read_json
from toolchat.sessions.bodies import split_text
from toolchat.tap.flow import ProgramRequest
from toolchat.tap.outlines import Outline
from toolchat.util.masking import MIN_KEY_CHARS, Masker
from toolchat.util.text import repair_surrogates
from toolchat.util.urls import split_query, with_query

# A key that someone made up for a gateway, such as sk-1234, is short but is no word.
_MIN_UNWORDLY_KEY_CHARS = 7


@dataclass(frozen=True, kw_only=True)
class ReadRequest:
    url: str
    profile: Profile
    """This has the request's API, server and model, and the list of their prices."""
    pieces: list[str]
    """These join into the program's own text, masked."""
    body: Json
    parsed: ParsedRequest
    outline: Outline
    problem: str
    """If the body could not be read, this says why."""

    @property
    def origin(self) -> str:
        """This is what `Connection.origin` gives for the same server and model."""
        return f"{self.profile.api} {self.profile.base_url} {self.profile.model}"


async def read_request(request: ProgramRequest, settings: Settings) -> ReadRequest:
    """Learn the request's keys, and then read it off the event loop."""
    for secret in request.secrets:
        _learn_key(settings.environment.masker, secret)
    return await asyncio.to_thread(_read, request, settings)


def split_masked(body: bytes, masker: Masker) -> list[str]:
    return split_text(masker.mask(body.decode(errors="replace")))


def _learn_key(masker: Masker, key: str) -> None:
    has_digit = any(character.isdigit() for character in key)
    has_letter = any(character.isalpha() for character in key)
    min_chars = _MIN_UNWORDLY_KEY_CHARS if has_digit and has_letter else MIN_KEY_CHARS
    if len(key) >= min_chars:
        masker.add(key, min_chars)
        masker.add(key.replace("/", "\\/"), min_chars)  # Some servers spell JSON so.


def _read(request: ProgramRequest, settings: Settings) -> ReadRequest:
    masker = settings.environment.masker
    dialect = dialect_named(request.api)
    problem = ""
    try:
        body = _parse_json(request.body)
        for key in list_credentials(body):
            _learn_key(masker, key)
        parsed = dialect.read_request(body)
        outline = Outline(parsed)
    except RequestError as error:
        problem = masker.mask(str(error))
        body = {}
        parsed = ParsedRequest()
        # With its text for a prompt, only the very same body is taken for a retry.
        outline = Outline(ParsedRequest(system=request.body.decode(errors="replace")))

    url = masker.mask(request.url)
    model = masker.mask(repair_surrogates(parsed.model))
    profile = Profile(
        api=request.api,
        base_url=_find_base_url(url, dialect.path),
        model=model,
        prices=prices.choose_list(_list_known_servers(settings), url, model),
    )
    prices.load(profile)
    return ReadRequest(
        url=url,
        profile=profile,
        pieces=split_masked(request.body, masker),
        body=body,
        parsed=parsed,
        outline=outline,
        problem=problem,
    )


def _list_known_servers(settings: Settings) -> list[Profile]:
    """A profile that only gives an address says nothing of prices. A local server's has none."""
    profiles = settings.config.profiles
    return [each for name, each in profiles.items() if each.prices or name in BUILT_IN]


def _parse_json(data: bytes) -> Json:
    try:
        body = read_json(data.decode("utf-8-sig"))
    except RecursionError:
        raise RequestError("The body is nested too deeply.") from None
    except ValueError as error:
        raise RequestError(f"The body is not JSON: {error}.") from None
    if not isinstance(body, dict):
        raise RequestError("The body is not a JSON object.")
    return body


def _find_base_url(url: str, path: str) -> str:
    address, query = split_query(url)
    # Anthropic's SDK adds this to some requests. The rest, such as Azure's version, is the base's.
    kept = [parameter for parameter in query.split("&") if parameter != "beta=true"]
    return with_query(address.rstrip("/").removesuffix(path), "&".join(kept))
