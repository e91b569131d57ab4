"""Finds what a refused request can do without, and tells the user of it."""

import glob
import json
from collections.abc import Sequence
from dataclasses import replace
from http import HTTPStatus

from toolchat.config.profiles import for_model
from toolchat.config.server import Server
from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.core.history import Entry, Round
from toolchat.core.tools import Json, ToolSpec
from toolchat.dialects.refusals.blame import (
    blames_document,
    blames_picture,
    blames_signature,
    find_blamed_tools,
    may_blame_definition,
)
from toolchat.dialects.refusals.workarounds import Workaround
from toolchat.dialects.writing.request import Request
from toolchat.engine.refused_pictures import MediaSearch
from toolchat.engine.refused_tools import adapt_tool, loosen_tool
from toolchat.providers.connection import Connection
from toolchat.providers.refusal import RefusalError
from toolchat.providers.stream_refusal import StreamRefusalError
from toolchat.sessions.log import SessionLog
from toolchat.util.formatting import pluralize
from toolchat.util.masking import Masker
from toolchat.util.text import to_json

# A server that refuses more tools than this in strict mode has something against the mode.
MAX_LAX_TOOLS = 3


class RefusalHandler:
    """Each step leaves out something that was sent, so the retries come to an end."""

    def __init__(self, session: SessionLog, connection: Connection, masker: Masker) -> None:
        self._session = session
        self._connection = connection
        self._masker = masker
        self._findings = session.findings[connection.origin]
        self._pictures = MediaSearch(self._findings, "picture")
        self._documents = MediaSearch(self._findings, "document")

    def keep_accepted(self, tools: Sequence[ToolSpec], forced: str | None) -> list[ToolSpec]:
        """Loosen or leave out the refused tools. A forced one stays, to have its refusal shown."""
        accepted = []
        for spec in tools:
            sent = adapt_tool(spec, self._findings)
            if sent not in self._findings.refused_tools or spec.name == forced:
                accepted.append(sent)
        return accepted

    def remove_refused_parts(self, entries: list[Entry]) -> list[Entry]:
        """Leave refused media and signatures out of the history's latest entries."""
        entries = self._documents.leave_out_refused(self._pictures.leave_out_refused(entries))
        dropped_count = len(self._session.history.entries) - len(entries)
        unsigned_count = max(0, self._findings.first_signed_entry - dropped_count)
        return [entry.unsigned for entry in entries[:unsigned_count]] + entries[unsigned_count:]

    def note_accepted(self, request: Request) -> None:
        """Learn from a request that the model has answered."""
        entries = request.entries if self._session.history.has_media else []
        for search in (self._pictures, self._documents):
            count = search.settle(entries)
            if count:
                self._tell(
                    f"The server refused a {search.kind} ({search.refusal}). Going on without "
                    f"{pluralize(count, search.kind)}; the saved session keeps everything.",
                    "warning",
                )

    async def work_around(self, refusal: RefusalError, request: Request) -> bool:
        """Change what the server has refused, and tell whether that was possible."""
        is_too_large = refusal.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE and refusal.is_overflow
        if is_too_large:
            return self._drop_bulky_media(refusal, request)
        # vLLM counts the room for the reply, so the history may not be what is too long.
        is_history_too_long = refusal.is_overflow and "max_tokens" not in refusal.message
        if is_history_too_long or not refusal.may_name_a_field:
            return False
        may_blame_picture = blames_picture(refusal.message) and request.profile.images
        if may_blame_picture and self._pictures.try_next(request.entries, refusal.message):
            return True
        may_blame_document = blames_document(refusal.message) and request.profile.files
        if may_blame_document and self._documents.try_next(request.entries, refusal.message):
            return True

        sent = json.loads(self._session.last_request_body)
        if blames_signature(refusal.message):
            return self._drop_field(refusal, sent) or self._drop_signatures(refusal, request)
        if may_blame_definition(refusal.message) and not refusal.refuses_tools:
            return await self._work_around_definition(refusal, request, sent)
        return self._drop_field(refusal, sent)

    def _drop_bulky_media(self, refusal: RefusalError, request: Request) -> bool:
        """If new media are most of a body that is too large, cutting the history would not do."""
        half = len(self._session.last_request_body) / 2
        profile = request.profile
        for search, is_sent in ((self._pictures, profile.images), (self._documents, profile.files)):
            if is_sent and search.count_new_chars(request.entries) > half:
                return search.try_next(request.entries, refusal.message)
        return False

    async def _work_around_definition(
        self,
        refusal: RefusalError,
        request: Request,
        sent: Json,
    ) -> bool:
        # The words of a schema must not be taken for the fields of the history, such as `content`.
        without_history = dict(sent)
        without_history.pop(self._connection.dialect.prompt_fields[-1], None)
        sent_tools = self._connection.dialect.read_tools(sent)
        blamed = find_blamed_tools(refusal.body, sent_tools, request.tools)

        workaround = self._find_workaround(refusal, without_history)
        if workaround is not None:
            if "strict" in workaround.changes and self._can_keep_strict(blamed):
                return self._make_lax(blamed, refusal, request)
            self._apply(workaround)
            return True

        if blamed:
            return self._loosen_or_drop(blamed, refusal, request)
        if self._drop_field(refusal, sent):
            return True
        if not sent_tools:
            return False
        return self._loosen_or_drop(await self._find_by_trials(refusal, request), refusal, request)

    async def _find_by_trials(self, refusal: RefusalError, request: Request) -> list[ToolSpec]:
        from toolchat.engine.tool_trials import ToolTrials

        trials = ToolTrials(
            request,
            await self._connection.transport(),
            self._masker,
            refuses_in_stream=isinstance(refusal, StreamRefusalError),
        )
        refused = await trials.find_refused()
        if refused:
            count = pluralize(trials.count, "short request")
            self._session.emit(ev.Notice(f"The server named no tool, so toolchat tried {count}."))
        return refused

    def _drop_field(self, refusal: RefusalError, sent: Json) -> bool:
        workaround = self._find_workaround(refusal, sent)
        if workaround is not None:
            self._apply(workaround)
        return workaround is not None

    def _find_workaround(self, refusal: RefusalError, sent: Json) -> Workaround | None:
        # What the user has set is sent whatever the profile says.
        users_fields = {name.partition(".")[0] for name in self._connection.profile.extra_body}
        own_fields = {name: value for name, value in sent.items() if name not in users_fields}
        return self._connection.dialect.find_workaround(
            refusal.message,
            json.dumps(own_fields, ensure_ascii=False, separators=(",", ":")),
            self._connection.workarounds,
        )

    def _apply(self, workaround: Workaround) -> None:
        self._connection.add_workaround(workaround.changes)
        self._tell(workaround.notice + _name_table(workaround, self._connection.server), "info")

    def _can_keep_strict(self, blamed: list[ToolSpec]) -> bool:
        """Tell whether the other tools can stay strict."""
        # toolchat's own tools cannot be sent in another form.
        if not blamed or not all(spec.namespace for spec in blamed):
            return False
        return len(self._findings.lax_tools | {spec.name for spec in blamed}) <= MAX_LAX_TOOLS

    def _make_lax(self, blamed: list[ToolSpec], refusal: RefusalError, request: Request) -> bool:
        """Send these tools without strict mode. If they were sent so, take the next step."""
        names = [
            definition.spec.name
            for definition in self._connection.dialect.define_tools(request)
            if definition.spec in blamed and definition.lax_reason is None
        ]
        if self._findings.lax_tools.issuperset(names):
            return self._loosen_or_drop(blamed, refusal, request)
        self._findings.lax_tools.update(names)
        self._tell(
            f"The server refused the definition of {', '.join(names)} in strict mode "
            f"({refusal.message}). Going on with strict mode for the other tools only.",
            "info",
        )
        return True

    def _loosen_or_drop(
        self,
        blamed: list[ToolSpec],
        refusal: RefusalError,
        request: Request,
    ) -> bool:
        """Loosen the tools that have constraints, and leave out the others."""
        # toolchat's own tools are in no namespace, and are added after this choice.
        tools = [spec for spec in blamed if spec.namespace]
        constrained = [spec for spec in tools if loosen_tool(spec) != spec]
        plain = [spec for spec in tools if spec not in constrained]
        if plain:
            self._drop_tools(plain, refusal, request)
        if constrained:
            self._loosen_tools(constrained, refusal)
        return bool(tools)

    def _loosen_tools(self, tools: list[ToolSpec], refusal: RefusalError) -> None:
        self._findings.loosened_tools += tools
        names = ", ".join(spec.name for spec in tools)
        self._tell(
            f"The server refused the definition of {names} ({refusal.message}). Going on with "
            "constraints such as patterns and bounds moved into the descriptions. "
            "Calls are still checked against them.",
            "warning",
        )

    def _drop_tools(self, tools: list[ToolSpec], refusal: RefusalError, request: Request) -> None:
        if request.forced_tool in tools:
            raise ToolchatError(
                f"{refusal} It refuses {request.controls.choice.tool}, which this turn must call. "
                "Mend the tool's definition, or choose another tool."
            )
        self._findings.refused_tools += tools
        for spec in tools:
            self._findings.tool_refusals[spec.name] = self._masker.mask(refusal.message)
        names = ", ".join(spec.name for spec in tools)
        self._tell(
            f"Going on without {names}, whose definition the server refused ({refusal.message}). "
            f"`toolchat tools show {tools[0].name}` prints its definition.",
            "warning",
        )

    def _drop_signatures(self, refusal: RefusalError, request: Request) -> bool:
        replies = [entry.reply for entry in request.entries if isinstance(entry, Round)]
        if not any(request.is_origin_of(reply) for reply in replies):
            return False
        self._findings.first_signed_entry = len(self._session.history.entries)
        self._tell(
            f"The server refused the signature of earlier reasoning ({refusal.message}). "
            "Going on without that reasoning; the saved session keeps it.",
            "info",
        )
        return True

    def _tell(self, text: str, level: ev.Level) -> None:
        self._session.emit(ev.Notice(self._masker.mask(text), level))


def _name_table(workaround: Workaround, server: Server) -> str:
    """Say where the settings belong, if a model's overrides would undo them in the profile."""
    settings = {name: value for name, value in workaround.changes.items() if value is not None}
    changed = replace(server.profile, **settings)
    overridden = for_model(changed, changed.model)
    if all(getattr(overridden, name) == value for name, value in settings.items()):
        return ""
    pattern = to_json(glob.escape(changed.model.removeprefix("ft:")))
    return f" To keep that, put it under [profiles.{to_json(server.name)}.models.{pattern}]."
