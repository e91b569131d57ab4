"""One model and one session in a workspace, with any number of subscribers to their events."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from toolchat.config.setup import Setup
from toolchat.core import events as ev
from toolchat.core.approval import Approver, Rule, RuleSet
from toolchat.core.broadcast import Broadcaster, Subscriber, Unsubscribe
from toolchat.core.controls import ToolChoice, ToolControls
from toolchat.core.errors import ConfigError, ToolchatError
from toolchat.core.findings import Findings
from toolchat.core.status import SessionOpened, SettingsChanged
from toolchat.core.tools import ToolSpec
from toolchat.engine.controls import find_allowed, resolve_change
from toolchat.engine.current_setup import find_current_setup
from toolchat.engine.dispatch import Dispatcher
from toolchat.engine.exchange import Throttle
from toolchat.engine.mishaps import answer_open_calls, warn_of_damage
from toolchat.engine.model import Model
from toolchat.engine.next_controls import NextControls
from toolchat.engine.own_request import OwnRequest
from toolchat.engine.parts import Parts
from toolchat.engine.prompt import DEFAULT_SYSTEM_PROMPT
from toolchat.engine.retrying import should_ask_again
from toolchat.engine.session_status import SessionStatus
from toolchat.engine.setup_saver import SetupSaver
from toolchat.engine.stub_review import review_stubs
from toolchat.engine.turn import Turn
from toolchat.engine.turn_preparation import drop_missing_tools, prepare_own_turn, prepare_turn
from toolchat.engine.typed_calls import describe_typed_call, prepare_for_calls, run_typed_call
from toolchat.engine.undo_notes import deliver_undo_notes
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.saved_setup import SetupSaved
from toolchat.util.text import repair_surrogates

if TYPE_CHECKING:
    from toolchat.engine.rehearsals import Rehearsals

__all__ = ["GO_ON_NOTE", "Conversation", "OwnRequest", "SessionStatus"]

_NOT_KEPT = "[This message was not kept: the keyring was locked, so no key could be masked.]"
GO_ON_NOTE = (
    "The user lets you go on, and the limits count from zero again. "
    "Send any call that was not run again, and read what was cut or withheld."
)


class Conversation:
    """Does one thing at a time: a turn, a typed call or a change of session waits for the last.

    Cancelling the task that awaits `send` or `call` stops it, and leaves the session whole.
    """

    def __init__(self, parts: Parts, approver: Approver | None, throttle: Throttle) -> None:
        self._parts = parts
        self._approver = approver
        self._throttle = throttle
        self._environment = parts.settings.environment
        self._events = Broadcaster()
        self._busy = asyncio.Lock()
        self._session = parts.sessions.new_log(parts.settings.workspace, self._events.publish)
        self.own_request: OwnRequest | None = None
        """If the session began in another program, each request is this one, extended."""
        self._grants = parts.new_grants()
        self._next = NextControls()
        self._has_prepared_turn = False
        self._unshared_result: str | None = None
        self._rehearsals: Rehearsals | None = None
        self._leave_workspace = parts.events.subscribe(self._emit)
        self.model = Model(parts.settings, parts.credentials, parts.open_transport, self._emit)

        self._chosen_prompt = parts.settings.options.system or None
        self._setup_saver = self._new_setup_saver()

    def subscribe(self, subscriber: Subscriber) -> Unsubscribe:
        return self._events.subscribe(subscriber)

    async def close(self) -> None:
        """Save and release the session. `status.saving_problem` then tells of any loss.

        A turn or typed call that is running must first be cancelled and awaited.
        """
        self._leave_workspace()
        await self._setup_saver.save_last()
        await asyncio.gather(self._session.close(), self.model.close())
        if self._rehearsals is not None:
            await self._rehearsals.close()

    # The session

    @property
    def status(self) -> SessionStatus:
        return SessionStatus.of(self._session, self._parts.gate.limits)

    @property
    def findings(self) -> Findings:
        """This is what the open session has found out about the current model's server."""
        if self.model.server is None:
            return Findings()
        return self._session.findings[self.model.connection.origin]

    async def open_session(self, info: SessionInfo | None, parts: Parts | None = None) -> None:
        """Go on in a session with this setup, or raise SessionBusyError. With None, start one.

        `Workspace.resume` brings back a session's own setup, and passes the `parts` for it.
        """
        async with self._busy:
            await self._open_session(info, parts)

    async def _open_session(self, info: SessionInfo | None, parts: Parts | None = None) -> None:
        previous = self._session
        await self._setup_saver.save_last()
        if not await previous.flush():
            raise ToolchatError(
                f"This session is not saved yet, so it stays open. {previous.saving_problem}"
            )

        library = self._parts.sessions
        past: list[ev.Event] = []
        if info is None:
            self._session = library.new_log(self._parts.settings.workspace, self._events.publish)
            self.own_request = None
        else:
            session, past = await library.open_log(info.id, self._events.publish)
            try:
                self.own_request = await asyncio.to_thread(OwnRequest.of, session)
            except BaseException:
                await session.close()
                raise
            self._session = session
        self._setup_saver = self._new_setup_saver()
        if parts is not None:
            await self._move_to(parts)
        await self.model.follow(self.own_request)
        if self.own_request is not None:
            self._parts.catalog.request_tools |= {spec.name: spec for spec in self.tools}
        ended_grants = self._grants.session_rules
        self._grants = self._parts.new_grants()
        self._unshared_result = None
        past = [event for event in past if not isinstance(event, SetupSaved)]
        self._events.publish(SessionOpened(past))
        warn_of_damage(self._session, past)
        self._report_ended(ended_grants)
        await previous.close()

    def _report_ended(self, grants: Sequence[str]) -> None:
        """A retry or an edit makes a fork, which the user may not think of as another session."""
        if grants:
            rules = ", ".join(grants)
            text = f"This is another session, so what you granted for the last has ended: {rules}"
            self._events.publish(ev.Notice(self._clean(text)))

    async def _move_to(self, parts: Parts) -> None:
        self._leave_workspace()
        parts.catalog.request_tools |= self._parts.catalog.request_tools
        self._parts = parts
        self._leave_workspace = parts.events.subscribe(self._emit)
        self._chosen_prompt = parts.settings.options.system or None
        await self.model.restore(parts.settings, parts.credentials)

    # The setup

    @property
    def default_system_prompt(self) -> str:
        if self.own_request is not None:
            return self.own_request.parsed.system
        configured = self._parts.places.project_prompt or self._parts.settings.config.system
        return configured or DEFAULT_SYSTEM_PROMPT

    @property
    def system_prompt(self) -> str:
        """Each turn takes this as it starts, and adds AGENTS.md and the servers' instructions."""
        prompt = self._chosen_prompt or self.default_system_prompt
        return prompt if prompt.strip() else ""

    @system_prompt.setter
    def system_prompt(self, prompt: str) -> None:
        # As with --system, a space stands for no prompt.
        self._chosen_prompt = None if prompt == self.default_system_prompt else prompt or " "
        self._emit(SettingsChanged())

    @property
    def setup(self) -> Setup:
        return find_current_setup(self._parts, self.model, self._chosen_prompt)

    async def drop_changes(self, *, keep_model: bool, keep_prompt: bool) -> None:
        """Send the session's own request without what was chosen for another session."""
        if not keep_prompt:
            self._chosen_prompt = None
        await self.model.drop_choices(keep_model=keep_model)

    @property
    def tools(self) -> Sequence[ToolSpec]:
        """The model's calls go to these tools: those of the user's request, or else the loaded."""
        if self.own_request is not None:
            return self.own_request.tools
        return self._parts.toolbox.specs

    async def describe_tool(self, name: str, description: str | None) -> None:
        """Change the description of a tool in the user's own request. None brings its own back."""
        async with self._busy:
            if self.own_request is None or name not in self.own_request.original_descriptions:
                raise ToolchatError(f"This session's request has no tool named {name!r}.")
            await self.model.find_key()  # It must be known, to be masked in the text.
            self._emit(ev.ToolDescribed(name, description and self._clean(description)))
            self.own_request = await asyncio.to_thread(OwnRequest.of, self._session)
            self._emit(SettingsChanged())

    def _new_setup_saver(self) -> SetupSaver:
        return SetupSaver(self._session, self.model, lambda: self.setup, self._environment.masker)

    # Rules and controls

    async def read_rules(self) -> RuleSet:
        return await asyncio.to_thread(self._parts.gate.policy.read_rules, self._grants)

    async def find_lapsed_grants(self) -> dict[Rule, dict[str, str]]:
        """For each grant, find the tools that it no longer covers, and say why not."""
        return await asyncio.to_thread(self._grants.find_lapsed, self._parts.catalog.tools)

    async def revoke(self, rule: Rule) -> None:
        """Take back a grant. For any other rule, raise an error that says where it is."""
        await asyncio.to_thread(self._grants.revoke, rule)

    @property
    def controls(self) -> ToolControls:
        """These are the controls that the next turn will have."""
        return self._next.resolve(self._parts.settings.options)

    @property
    def allowed_tools(self) -> set[str]:
        """These loaded tools are on the next turn's allowed list, if it has one."""
        return find_allowed(self.controls, self.tools)

    def set_next_controls(self, controls: ToolControls) -> None:
        """Set the controls for one turn, or raise ConfigError if a new name is unknown."""
        resolved = resolve_change(controls, self.controls, self.tools)
        self._next = replace(self._next, controls=resolved)
        self._emit(SettingsChanged())

    def set_next_choice(self, choice: ToolChoice | None) -> None:
        """Set the tool choice for one turn. With None, a request of the user's own keeps its."""
        self.set_next_controls(replace(self.controls, choice=choice or ToolChoice()))
        self._next = replace(self._next, is_choice_given=choice is not None)

    # Turns

    async def send(
        self, text: str | None, attachments: Sequence[ev.NoteAdded] = (), prompt: str = ""
    ) -> ev.TurnEnded:
        """Run a turn. With no text, ask the model again for the reply that the session awaits.

        If a server's prompt wrote the text, `prompt` is the line that the user typed for it.
        A failure is the turn's outcome. Only a ConfigError in a conversation with no approver is
        raised as well, since nobody is there to correct it.
        """
        async with self._busy:
            return await self._send(text, attachments, prompt)

    async def go_on_from(self, exchange: Sequence[ev.Event]) -> ev.TurnEnded:
        """Run a turn whose first request and reply are a trial's, made at this point."""
        async with self._busy:
            return await self._send(None, given=exchange)

    async def retry(self) -> ev.TurnEnded:
        """Go on after a limit, retry after a failure, or after an answer ask again in a fork."""
        async with self._busy:
            if not self._session.history.entries and self.own_request is None:
                raise ToolchatError("There is nothing to retry yet.")
            if should_ask_again(self._session, self.own_request):
                library = self._parts.sessions
                source = await library.refresh(self._session.info)
                await self._open_session(await library.fork_before_last_answer(source))
            return await self._send(None)

    @property
    def rehearsals(self) -> "Rehearsals":
        """These ask the model outside the session, and run none of its calls."""
        from toolchat.engine.rehearsals import Rehearsals  # Only a check needs it.

        if self._rehearsals is None:
            self._rehearsals = Rehearsals(self._parts, self.model, self._throttle)
        return self._rehearsals

    async def _send(
        self,
        text: str | None,
        attachments: Sequence[ev.NoteAdded] = (),
        prompt: str = "",
        given: Sequence[ev.Event] = (),
    ) -> ev.TurnEnded:
        controls = self.controls
        # Until the launch's names have worked once, one that is unknown is a mistake in them.
        are_names_checked = self._next.controls is not None or self._has_prepared_turn
        asks_for_auto = self._next.asks_for_auto(self._parts.settings.options)
        if self._next.controls is not None:
            self._next = NextControls()
            self._emit(SettingsChanged())
        ended = ev.TurnEnded("cancelled", "Stopped.")
        try:
            await self._start_turn(text, attachments, prompt)
            if are_names_checked:
                controls = await drop_missing_tools(self._new_dispatcher(), self.model, controls)
            turn = await self._prepare_turn(controls, asks_for_auto=asks_for_auto)
            await review_stubs(self._parts)
            self._has_prepared_turn = True
            ended = await turn.run(given)
        except ToolchatError as error:
            ended = ev.TurnEnded("failed", self._clean(str(error)))
            if isinstance(error, ConfigError) and self._approver is None:
                raise
        except Exception as error:
            ended = ev.TurnEnded("failed", self._environment.log.report(error))
            answer_open_calls(self._session)
        finally:
            self._emit(ended)
            await self._session.flush()
        return ended

    async def _prepare_turn(self, controls: ToolControls, *, asks_for_auto: bool) -> Turn:
        # Plugins load while the transport does. This also finds the project's prompt as it is now.
        await self._parts.toolbox.start_loading()
        dispatcher = self._new_dispatcher()
        connection = self.model.connection
        prompt = self.system_prompt
        if self.own_request is None:
            return await prepare_turn(dispatcher, connection, controls, self._throttle, prompt)
        return await prepare_own_turn(
            dispatcher,
            connection,
            controls,
            self._throttle,
            self.own_request,
            system_prompt=None if self._chosen_prompt is None else prompt,
            drops_tool_choice=asks_for_auto,
        )

    async def _start_turn(
        self, text: str | None, attachments: Sequence[ev.NoteAdded], prompt: str
    ) -> None:
        """Put the user's message into the session, whatever goes wrong before it."""
        try:
            await self.model.find_key()  # It must be known, to be masked in the message.
            if self.own_request is None:
                await deliver_undo_notes(self._parts.gate.journal, self._session, self._tell_model)
        finally:
            self._setup_saver.start()
            if text is not None and self.model.awaits_key:
                text, attachments, prompt = _NOT_KEPT, (), ""
            if text is None and self._session.history.is_at_limit:
                self._tell_model(GO_ON_NOTE)
            for attachment in attachments:
                self._attach(attachment)
            self._emit(ev.TurnStarted(text and self._clean(text), self._clean(prompt)))

    # Typed calls

    async def call(self, name: str, arguments: str, *, always_ask: bool = False) -> ev.CallEnded:
        """Call a tool with no model, through the same gate. A custom tool takes its text bare.

        With `always_ask`, a call that changes anything asks even if a rule allows it.
        """
        async with self._busy:
            await prepare_for_calls(self._parts, self.model)
            await review_stubs(self._parts)
            self._setup_saver.start()
            ended = await run_typed_call(
                self._new_dispatcher(), name, self._clean(arguments), always_ask=always_ask
            )
            self._unshared_result = describe_typed_call(name, arguments, ended)
            return ended

    def share_last_call(self) -> None:
        """Give the model the result of the last typed call, which it does not see otherwise."""
        if self._unshared_result is None:
            raise ToolchatError("You have typed no call yet. Try /fs.list {}")
        self._tell_model(self._unshared_result)
        self._unshared_result = None

    # Shared steps

    def _new_dispatcher(self) -> Dispatcher:
        return Dispatcher(
            parts=self._parts,
            session=self._session,
            grants=self._grants,
            approver=self._approver,
            own_request=self.own_request,
        )

    def _tell_model(self, text: str) -> None:
        self._emit(ev.NoteAdded(self._clean(text)))

    def _attach(self, note: ev.NoteAdded) -> None:
        name = self._clean(note.attachment)
        media = [replace(each, name=self._clean(each.name)) for each in note.media]
        self._emit(ev.NoteAdded(self._clean(note.text), media, name, note.role))

    def _clean(self, text: str) -> str:
        return self._environment.masker.mask(repair_surrogates(text))

    def _emit(self, event: ev.Event) -> None:
        self._setup_saver.observe(event)
        self._session.emit(event)
