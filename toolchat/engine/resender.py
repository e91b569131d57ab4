"""Gets a turn's replies to a request of the user's own. Nothing is trimmed or worked round."""

import asyncio
from dataclasses import dataclass, replace

from toolchat.config.set_fields import apply_extra_body
from toolchat.core.controls import ToolControls
from toolchat.core.entries import find_last_round
from toolchat.core.errors import ToolchatError
from toolchat.core.events import Notice, ReplyEnded
from toolchat.core.history import Entry, Round
from toolchat.core.tools import Json
from toolchat.dialects.schemas.basics import omit
from toolchat.dialects.writing.request import Request
from toolchat.engine.cut_results import tell_of_cut_results
from toolchat.engine.exchange import Exchange, GivenBody, Throttle
from toolchat.engine.own_request import OwnRequest, require_api_at_host
from toolchat.engine.requester import Answer, name_set_fields
from toolchat.providers.connection import Connection
from toolchat.providers.refusal import RefusalError
from toolchat.sessions.log import SessionLog
from toolchat.util.masking import Masker

_RESULT_CUT = (
    "A result was cut, and the model reads only a part of it. The session keeps it whole. "
    "To send more, raise result_chars with /limits or in the config's [limits]."
)
_NO_RESULT = (
    "The program sent no result for its last call, and the model is told so. "
    "To give one, fork at the call in /inspect."
)
_SENT_AS_IT_IS = "The request is your own, so toolchat changes nothing in it to get past this."


@dataclass(frozen=True, kw_only=True)
class Changes:
    """What the user wants otherwise than the request has it, beside the choice of server."""

    system_prompt: str | None
    no_stream: bool
    drops_tool_choice: bool
    """The user has asked for `auto`, which the controls cannot tell from not asking."""


class Resender:
    """Makes the requests of one turn, in a session that has a base."""

    def __init__(
        self,
        own: OwnRequest,
        *,
        session: SessionLog,
        connection: Connection,
        changes: Changes,
        masker: Masker,
        throttle: Throttle,
    ) -> None:
        self._own = own
        self._session = session
        self._connection = connection
        self._changes = changes
        self._masker = masker
        self._throttle = throttle

    async def ask(self, controls: ToolControls) -> Answer:
        """Get one reply, or raise ToolchatError for a refusal."""
        require_api_at_host(self._own.dialect, self._connection.profile)
        tell_of_cut_results(self._session, _RESULT_CUT)
        self._warn_of_missing_results()
        while True:
            transport = await self._connection.transport()
            # What led to a request is on the disk before the server hears of it.
            await self._session.flush()

            request = Request(
                profile=self._connection.profile,
                origin=self._connection.origin,
                entries=self._list_later_entries(),
            )
            body = await asyncio.to_thread(self._write_body, request, controls)
            exchange = Exchange(request, self._session, self._masker, given=GivenBody(body=body))
            try:
                reply = await exchange.run(transport, self._throttle)
            except RefusalError as refusal:
                if refusal.is_access_denied and await self._connection.wait_for_late_key():
                    continue
                raise await self._give_up(refusal) from None
            return Answer(reply, searchable=[], offered=self._own.tools)

    def answer_with(self, reply: ReplyEnded, _controls: ToolControls) -> Answer:
        """Take a reply that a trial got, in place of asking for one."""
        return Answer(reply, searchable=[], offered=self._own.tools)

    def _warn_of_missing_results(self) -> None:
        """A tapped program may have ended in the middle of a call."""
        later = self._session.history.entries[self._own.entries :]
        last = find_last_round(later)
        if last is not None and any(each.state == "passed_on" for each in last.results.values()):
            self._session.emit(Notice(_NO_RESULT, "warning"))

    def _list_later_entries(self) -> list[Entry]:
        later = self._session.history.entries[self._own.entries :]
        return [entry.without_paging_advice for entry in later]

    def _write_body(self, request: Request, controls: ToolControls) -> Json:
        dialect = self._own.dialect
        body = self._add_given_results(request)
        # A model that had to call a tool in every reply could never end the turn.
        if any(isinstance(entry, Round) for entry in request.entries):
            body = dialect.release_choice(body)
        if self._changes.drops_tool_choice:
            body = omit(body, "tool_choice")
        if not dialect.can_limit_tools(request.profile):  # The gate still holds the model to them.
            controls = replace(controls, allowed=None)
        # This reads the whole body, so the session's entries are added after it.
        body = dialect.set_controls(body, controls)
        return self._apply_choices(dialect.extend_body(body, request))

    def _add_given_results(self, request: Request) -> Json:
        """Answer those of the calls that the body ends with which the user has given a result."""
        own = self._own
        covered = self._session.history.entries[: own.entries]
        last = find_last_round(covered)
        if last is None:
            return own.body
        given = {call: each for call, each in last.results.items() if each.answered_by == "user"}
        if not given:
            return own.body
        answered = replace(last, results=given)
        return own.dialect.answer_open_calls(own.body, replace(request, entries=[answered]))

    def _apply_choices(self, body: Json) -> Json:
        """Change what the user has asked for. A profile's defaults are for toolchat's requests."""
        dialect = self._own.dialect
        choice = self._connection.server.choice
        if self._changes.system_prompt is not None:
            body = dialect.set_system_prompt(body, self._changes.system_prompt)
        if self._changes.no_stream:
            body = dialect.set_whole_reply(body)
        if choice.effort is not None:
            body = dialect.set_effort(body, choice.effort)
        if choice.model:
            body = body | {"model": choice.model}
        return apply_extra_body(body, self._connection.profile.extra_body)

    async def _give_up(self, refusal: RefusalError) -> ToolchatError:
        connection = self._connection
        profile = connection.profile
        # The other advice is about the tools, the history and the API that toolchat chooses.
        if refusal.is_account_problem or refusal.may_pass or refusal.status == 404:
            explanation = refusal.explain(
                url=profile.base_url or "the local server",
                model=profile.model,
                key_advice=connection.key_advice,
            )
        else:
            explanation = f"{refusal} {_SENT_AS_IT_IS}"
        if refusal.is_unknown_path:
            explanation += (
                f" The request needs a server with {self._own.dialect.summary}: "
                "choose one with --profile or --base-url."
            )
        explanation += name_set_fields(refusal.message, profile.extra_body)
        if refusal.is_access_denied:
            connection.reconsider_key(is_refused=refusal.is_key_refused)
        return ToolchatError(explanation)
