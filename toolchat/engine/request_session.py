"""Turns the file that `--request` names into the beginning of a session."""

from toolchat.config.schema import Profile
from toolchat.core import events as ev
from toolchat.dialects.foreign.bodies import list_credentials
from toolchat.dialects.request_files.reader import RequestFile
from toolchat.engine.quoting import end_open_calls, quote_parts
from toolchat.sdk.exact_json import write_json
from toolchat.sessions.bodies import split_body
from toolchat.sessions.log import SessionLog
from toolchat.util.masking import MIN_KEY_CHARS, Masker


def hide_mcp_keys(file: RequestFile, masker: Masker) -> dict[str, str]:
    """Mask the keys of the body's remote MCP servers from now on, though they have to be sent.

    Return the pieces of the body that declare those servers, by their masked forms. This blocks.
    """
    keys = list_credentials(file.body)
    if not keys:
        return {}
    for secret in file.secrets:
        masker.add(secret)

    to_send = []
    for name, items in file.body.items():
        if isinstance(items, list):
            _opening, *pieces, _bracket, _brace = split_body({name: items})
            for item, piece in zip(items, pieces, strict=True):
                if list_credentials({name: [item]}):
                    to_send.append(masker.mask(piece))
    for key in keys:
        masker.add(key)
        masker.add(key.replace("/", "\\/"))  # A server that repeats it may spell JSON so.
    return {masker.mask(piece): piece for piece in to_send}


def describe_mcp_keys(file: RequestFile) -> str | None:
    keys = list_credentials(file.body)
    if not keys:
        return None
    if min(map(len, keys)) < MIN_KEY_CHARS:
        return (
            "The request holds a key for an MCP server that is too short to be masked, so it is "
            "stored with the session and is in its exports."
        )
    return (
        "The request holds a key for an MCP server. It is sent, but not stored. "
        "After toolchat ends, give --request again to have it sent."
    )


def list_first_events(file: RequestFile, masker: Masker) -> list[ev.Event]:
    """Return the request's history and then the request itself. This blocks."""
    for secret in file.secrets:
        masker.add(secret)

    events: list[ev.Event] = []
    session = SessionLog.scratch(masker, events.append)
    quote_parts(session, file.dialect.read_request(file.body).parts, masker)
    end_open_calls(session)
    history = session.history
    if history.is_in_turn:
        events.append(ev.TurnEnded("done"))

    # Half a surrogate pair stays as its escape, so that the user can be told of it.
    text = write_json(file.body, ensure_ascii=False, separators=(",", ":"))
    body = masker.mask(text.encode(errors="backslashreplace").decode())
    loaded = ev.RequestLoaded(api=file.dialect.name, body=body, entries=len(history.entries))
    return [*events, loaded]


def list_file_warnings(file: RequestFile, profile: Profile | None) -> list[str]:
    """Each tells of something that the user would not expect to become of their request."""
    warnings = []
    if profile is not None and profile.api in file.other_apis:
        warnings.append(
            f"The request fits several APIs, and is taken for {file.dialect.summary}. "
            f"For the profile's own, give --api {profile.api}."
        )
    sent_headers = [] if profile is None else [name.lower() for name in profile.headers]
    warnings += [
        f"The command's {name} header is not sent. To send it, put it in a profile's `headers`."
        for name in file.beta_headers
        if name not in sent_headers
    ]
    return warnings
