"""A request of the user's own program, which a conversation sends again and goes on from."""

from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlsplit

from toolchat.config.profiles import MISSING_APIS
from toolchat.config.schema import Api, Profile
from toolchat.config.set_fields import is_settable
from toolchat.core.errors import ConfigError
from toolchat.core.tools import Json, ToolSpec
from toolchat.dialects.base import Dialect
from toolchat.dialects.foreign.parsed import ParsedRequest
from toolchat.sdk.exact_json import write_json
from toolchat.sessions.bodies import split_body
from toolchat.sessions.log import SessionLog
from toolchat.toolsets.declared.toolset import prepare_tool
from toolchat.util.masking import MASK
from toolchat.util.text import one_line, repair_surrogates


@dataclass(frozen=True, kw_only=True)
class OwnRequest:
    dialect: Dialect
    body: Json
    """This is the session's base, with the descriptions that the user has changed."""
    parsed: ParsedRequest
    entries: int
    """The body stands for this many entries at the start of the history."""
    original_descriptions: dict[str, str]
    has_masked_key: bool
    has_lone_surrogate: bool

    @classmethod
    def of(cls, session: SessionLog) -> "OwnRequest | None":
        """Read a session's base, or raise ToolchatError. For a large one, this takes a while."""
        base = session.base
        if base is None:
            return None
        dialect = base.find_dialect()
        body = base.read_body()
        parsed = dialect.read_request(body)
        originals = {spec.name: spec.description for spec in parsed.tools}
        # A fork at an earlier request may lack a tool that a later one had.
        changed = session.descriptions.keys() & originals.keys()
        for name in changed:
            body = dialect.set_description(body, name, session.descriptions[name])
        return cls(
            dialect=dialect,
            body=body,
            parsed=dialect.read_request(body) if changed else parsed,
            entries=base.entries,
            original_descriptions=originals,
            has_masked_key=MASK in base.text and _is_sent_with_mask(body, session),
            has_lone_surrogate=_has_lone_surrogate(body),
        )

    @property
    def tools(self) -> list[ToolSpec]:
        """The model is offered these tools, and no others."""
        return self.parsed.tools + self.parsed.client_tools

    @cached_property
    def checked_tools(self) -> list[ToolSpec]:
        """These have their schemas mended for the gate. The first use blocks."""
        return [prepare_tool(spec) for spec in self.tools]

    @property
    def fields(self) -> Json:
        """These are the fields of the body that `--set` can change."""
        return {name: value for name, value in self.body.items() if is_settable(name)}

    @property
    def warnings(self) -> list[str]:
        """Each tells of something in the request that may keep it from going on as it did."""
        warnings = []
        if self.has_masked_key:
            warnings.append(f"The request held a key. It is sent with the words {MASK} instead.")
        if self.has_lone_surrogate:
            warnings.append(
                "The request has half a surrogate pair, as from a string cut inside an emoji. "
                "Many servers refuse that. It is sent as U+FFFD instead."
            )
        if self.parsed.previous_reply:
            warnings.append(
                "The request names an earlier response, which only its own server and account have."
            )
        if self.parsed.held_conversation:
            warnings.append(
                "The request names a conversation that the server holds. Each request from here "
                "adds to that, and later ones repeat what it has."
            )
        if self.parsed.is_background:
            warnings.append(
                "The request asks for a background response, which toolchat does not fetch. "
                "Use --set background=false, or /set in the chat."
            )
        if unanswered := self.parsed.unanswered_calls:
            calls = ", ".join(f"{call.id} ({call.tool})" for call in unanswered)
            warnings.append(
                f"The request has no result for {one_line(calls, 200)}, which most servers refuse. "
                "It is sent as it is. To give the result, fork at the call in /inspect."
            )
        return warnings

    def require_api(self, api: Api | None) -> None:
        if api not in (None, self.dialect.name):
            raise ConfigError(
                f"This session's request is written for the {self.dialect.name} API, "
                f"and toolchat does not translate it to {api}."
            )


def require_api_at_host(dialect: Dialect, profile: Profile) -> None:
    """A key in the environment may have chosen another provider, which must not get it all."""
    host = urlsplit(profile.base_url).hostname or ""
    if MISSING_APIS.get(host) == dialect.name:
        raise ConfigError(
            f"Nothing was sent: the request is for {dialect.summary}, which {host} "
            "does not have. Choose a server with --profile or --base-url."
        )


def _is_sent_with_mask(body: Json, session: SessionLog) -> bool:
    return any(MASK in session.unmasked_pieces.get(piece, piece) for piece in split_body(body))


def _has_lone_surrogate(body: Json) -> bool:
    text = write_json(body, ensure_ascii=False)
    return repair_surrogates(text) != text
