"""Turns the file that `--request` names into the beginning of a session."""

from toolchat.config.schema import Profile
from toolchat.core import events as ev
from toolchat.dialects.bodies import list_credentials
from toolchat.dialects.request_files.reader import RequestFile
from toolchat.engine.quoting import end_open_calls, quote_parts
from toolchat.sdk.exact_json import write_json
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.log import SessionLog
from toolchat.util.masking import Masker


def list_first_events(file: RequestFile, masker: Masker) -> list[ev.Event]:
    """Return the request's history and then the request itself. This blocks."""
    for secret in file.secrets:
        masker.add(secret)

    events: list[ev.Event] = []
    session = SessionLog(SessionInfo.new(""), masker, events.append, writer=None)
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
    if list_credentials(file.body):
        warnings.append(
            "The request holds a key for an MCP server. It is sent, and so it is stored with the "
            "session and is in its exports."
        )
    sent_headers = [] if profile is None else [name.lower() for name in profile.headers]
    warnings += [
        f"The command's {name} header is not sent. To send it, put it in a profile's `headers`."
        for name in file.beta_headers
        if name not in sent_headers
    ]
    return warnings
