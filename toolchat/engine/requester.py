"""Gets a turn's replies from the model, whatever has to be trimmed or left out for that."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from toolchat.core import events as ev
from toolchat.core.controls import ToolChoice, ToolControls
from toolchat.core.errors import ToolchatError
from toolchat.core.history import UserMessage
from toolchat.core.tools import ToolSpec
from toolchat.dialects.writing.request import Request
from toolchat.engine.context_window import ContextWindow
from toolchat.engine.corrections import Corrections
from toolchat.engine.cut_results import tell_of_cut_results
from toolchat.engine.exchange import Exchange, Throttle
from toolchat.engine.instructions import ServerInstructions
from toolchat.engine.prompt_check import OLLAMA_REMEDY, USE_MARKERS_COMMAND, PromptCheck
from toolchat.engine.refusals import RefusalHandler
from toolchat.engine.selection import ToolSelection
from toolchat.engine.toolbox import Toolbox
from toolchat.providers import prices
from toolchat.providers.connection import Connection
from toolchat.providers.refusal import OVERFLOW_REMEDY, RefusalError, parse_body
from toolchat.providers.refusal_words import mentions_overflow
from toolchat.providers.stream_refusal import read_stream_refusal
from toolchat.sessions.log import SessionLog
from toolchat.util.masking import Masker

_PICTURES_NOT_SENT = (
    "This model takes no pictures (images = false), so it was told only the name. "
    "The session keeps the picture for a model that does."
)
_PICTURES_GIVEN_UP = (
    "An attached picture may be the cause, so from your next message on this model is sent "
    "none of those so far."
)


@dataclass(frozen=True)
class Answer:
    reply: ev.ReplyEnded
    searchable: list[ToolSpec]
    """The request kept these tools back, so a search in the reply can find them."""
    offered: list[ToolSpec]
    """The request listed these tools."""


class Requester:
    """Makes the requests of one turn."""

    def __init__(
        self,
        *,
        session: SessionLog,
        connection: Connection,
        toolbox: Toolbox,
        system_prompt: str,
        instructions: ServerInstructions,
        masker: Masker,
        throttle: Throttle,
    ) -> None:
        self._session = session
        self._connection = connection
        self._toolbox = toolbox
        self._system_prompt = system_prompt
        self._instructions = instructions
        self._masker = masker
        self._throttle = throttle
        self._window = ContextWindow(session, connection)
        self._prompt_check = PromptCheck(session, connection)
        self._refusals = RefusalHandler(session, connection, masker)
        self._selector = toolbox.new_selector(connection.profile, session.history)

    async def ask(self, controls: ToolControls) -> Answer:
        """Get one reply, or raise ToolchatError for a refusal that there is no way round."""
        corrections = Corrections(self._session, self._masker)
        if not self._selector.has_paging:
            tell_of_cut_results(self._session)
        may_trim_early = True
        while True:
            transport = await self._connection.transport()
            await self._prompt_check.ask_before_turn()
            self._window.follow_profile()
            # What led to a request is on the disk before the server hears of it.
            await self._session.flush()

            self._warn_of_unsent_pictures()
            selection = self._select_tools(controls)
            request = self._build_request(selection, controls, corrections.notes)
            tokens = self._window.estimate(request)
            if may_trim_early:
                may_trim_early = False
                if self._window.trim_if_full(tokens):
                    continue
            self._session.record_estimate(int(tokens))
            self._prompt_check.begin(request, tokens)

            exchange = Exchange(request, self._session, self._masker, self._prompt_check)
            try:
                reply = await exchange.run(transport, self._throttle)
            except RefusalError as refusal:
                await self._recover_from_refusal(refusal, request, corrections)
                continue

            if reply.ending == "failed":
                if await self._recover_from_failure(exchange, request, reply, corrections):
                    continue
            else:
                self._window.keep_trim()
                self._refusals.note_accepted(request)
                if reply.usage is not None:
                    self._prompt_check.compare_counts(reply.usage)
                    self._window.calibrate(tokens, reply.usage)
            return Answer(reply, selection.searchable, selection.listed)

    def answer_with(self, reply: ev.ReplyEnded, controls: ToolControls) -> Answer:
        """Take a reply that a trial got, in place of asking for one."""
        selection = self._select_tools(controls)
        return Answer(reply, selection.searchable, selection.listed)

    async def _recover_from_refusal(
        self,
        refusal: RefusalError,
        request: Request,
        corrections: Corrections,
    ) -> None:
        """Change the next request so that it may be accepted, or raise ToolchatError."""
        if corrections.add(parse_body(refusal.body)):
            return
        if refusal.is_access_denied and await self._connection.wait_for_late_key():
            return
        if await self._refusals.work_around(refusal, request):
            return
        if refusal.is_overflow and self._window.trim_after_overflow():
            return
        raise await self._give_up(refusal) from None

    async def _recover_from_failure(
        self,
        exchange: Exchange,
        request: Request,
        reply: ev.ReplyEnded,
        corrections: Corrections,
    ) -> bool:
        """Tell whether to ask again. Raise ToolchatError if the prompt cannot be made to fit."""
        if corrections.add(exchange.server_error):
            return True
        refusal = read_stream_refusal(exchange.server_error, reply)
        if refusal is not None and await self._refusals.work_around(refusal, request):
            return True

        if exchange.was_prompt_cut:
            remedy = OLLAMA_REMEDY
        elif mentions_overflow(reply.problem):
            remedy = OVERFLOW_REMEDY
        else:
            return False

        self._window.follow_profile()
        if not self._window.trim_after_overflow():
            raise ToolchatError(f"{reply.problem} {remedy} {self._window.give_up()}")
        if exchange.was_prompt_cut:
            text = f"{reply.problem} Asking again with less of the history. {remedy}"
            self._session.emit(ev.Notice(text, "warning"))
        return True

    def _warn_of_unsent_pictures(self) -> None:
        history = self._session.history
        if self._connection.profile.images or not history.find_pictures(history.turn_start):
            return
        if _PICTURES_NOT_SENT not in self._session.ledger.turn_notices:
            self._session.emit(ev.Notice(_PICTURES_NOT_SENT, "warning"))

    def _select_tools(self, controls: ToolControls) -> ToolSelection:
        profile = self._connection.profile
        enabled = self._toolbox.enabled_for(profile)
        tools = self._refusals.keep_accepted(enabled, forced=controls.choice.tool)
        descriptions = self._toolbox.namespace_descriptions
        is_cut = False
        if controls.allowed:  # This reads the whole history, and matters to nothing else.
            is_cut = any(entry.advises_paging for entry in self._window.entries)
        return self._selector.select(tools, descriptions, profile, controls, has_cut_results=is_cut)

    def _build_request(
        self,
        selection: ToolSelection,
        controls: ToolControls,
        corrections: list[UserMessage],
    ) -> Request:
        profile = self._connection.profile
        listed_names = {spec.name for spec in selection.listed}
        entries = self._refusals.remove_refused_parts(self._window.entries) + corrections
        if not self._selector.has_paging:
            entries = [entry.without_paging_advice for entry in entries]
        if profile.example_turns:
            from toolchat.engine.examples import example_turns

            entries = example_turns(listed_names) + entries

        sent_controls = replace(controls, allowed=selection.allowed)
        forced_tool = controls.choice.tool
        if forced_tool is not None and forced_tool not in listed_names:  # It was switched off.
            sent_controls = replace(sent_controls, choice=ToolChoice())
        if selection.allowed is not None and listed_names.isdisjoint(selection.allowed):
            sent_controls = replace(sent_controls, choice=ToolChoice("none"), allowed=None)
        if "parallel" in self._connection.workarounds:
            sent_controls = replace(sent_controls, parallel=None)

        return Request(
            profile=profile,
            origin=self._connection.origin,
            system=self._write_system_prompt(selection),
            entries=entries,
            tools=selection.listed,
            deferred=selection.deferred_by_server,
            namespace_descriptions=self._toolbox.namespace_descriptions,
            controls=sent_controls,
        )

    def _write_system_prompt(self, selection: ToolSelection) -> str:
        """A tool that a search can find counts too, so the prompt stays the same once it is."""
        offered = {spec.namespace for spec in selection.listed + selection.searchable}
        window = prices.context_window(self._connection.profile)
        return self._instructions.add_to(self._system_prompt, offered, window)

    async def _give_up(self, refusal: RefusalError) -> ToolchatError:
        connection = self._connection
        if refusal.refuses_tools and connection.dialect.has_native_tools:
            advice = "Text markers work on models with no native tools."
            self._session.emit(ev.Notice(advice, offer=USE_MARKERS_COMMAND))

        explanation = refusal.explain(
            url=connection.profile.base_url or "the local server",
            model=connection.profile.model,
            key_advice=connection.key_advice,
        )
        explanation += name_set_fields(refusal.message, connection.profile.extra_body)
        if refusal.is_overflow:
            explanation += f" {self._window.give_up()}"
        may_blame_pictures = refusal.may_blame_content and connection.profile.images
        if may_blame_pictures and self._window.give_up_pictures():
            explanation += f" {_PICTURES_GIVEN_UP}"
        if refusal.is_access_denied:
            connection.reconsider_key(is_refused=refusal.is_key_refused)
        return ToolchatError(explanation)


def name_set_fields(message: str, set_fields: Iterable[str]) -> str:
    """Write a sentence for each of the user's own fields that a server's message names."""
    # A link, such as OpenRouter's to its page on providers, names no field.
    words = set(re.findall(r"\w+", re.sub(r"https?://\S+|provider routing", "", message)))
    sentences = ""
    for name in set_fields:
        if name.rpartition(".")[2] in words:
            sentences += f" The field {name} comes from --set, /set or the profile's extra_body."
    return sentences
