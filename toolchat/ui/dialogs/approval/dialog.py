"""The approval dialog's keys, and the answers that they give."""

from functools import partial

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding

from toolchat.core.approval import (
    Answer,
    ApprovalRequest,
    Approve,
    Deny,
    Grant,
    RealTool,
    RuleSource,
)
from toolchat.core.errors import CallError, ToolchatError
from toolchat.core.tools import Json
from toolchat.ui.dialogs.approval.answer_form import AnswerForm
from toolchat.ui.dialogs.approval.batch import AskingBatch
from toolchat.ui.dialogs.approval.box import FRAME_COLUMNS, ApprovalBox, describe_fold
from toolchat.ui.dialogs.approval.choices import Choice, offer_grant, offer_wide_grant
from toolchat.ui.dialogs.approval.entry import Entry
from toolchat.ui.dialogs.approval.later import LaterLine
from toolchat.ui.dialogs.approval.over_chat import ChatParts, DialogOverChat
from toolchat.ui.dialogs.approval.rule_editor import make_rule_editor
from toolchat.ui.dialogs.approval.text import (
    choose_border,
    describe_arguments,
    describe_call,
    describe_effect,
    describe_foreign,
    describe_problem,
    describe_reason,
)
from toolchat.ui.dialogs.guard import TOO_SOON, TypeAheadGuard
from toolchat.ui.dialogs.prompt import Prompt
from toolchat.ui.render.line import safe_content
from toolchat.ui.widgets.scrolling_view import ScrollingView
from toolchat.util.text import to_json

_SEE_MORE = "← → other calls · f8 approves those seen to the end"
_ANSWER = "^r answers by hand"
_SCROLL_CHAT = "shift+pgup scrolls the chat"

# No key that approves may also finish a form, an editor or a pager, or edit a line of text.
_KEYS = {
    "ctrl+y": "approve",
    "f6": "approve_with_grant",
    "f7": "approve_with_wide_grant",
    "f8": "approve_seen",
    "escape": "deny",
    "ctrl+c": "stop_turn",
    "f2": "edit_arguments",
    "f3": "edit_rules",
    "f4": "deny_with_reason",
    "ctrl+r": "answer",
    "ctrl+t": "show_real_tool",
    "f5": "zoom",
    "f9": "unfold",
    "tab": "move_focus(1)",
    "shift+tab": "move_focus(-1)",
    "right": "step(1)",
    "left": "step(-1)",
    "up": "scroll_call('move(-1)')",
    "down": "scroll_call('move(1)')",
    "pageup": "scroll_call('page(-1)')",
    "pagedown": "scroll_call('page(1)')",
    "home": "scroll_call('first')",
    "end": "scroll_call('last')",
    "shift+pageup,ctrl+pageup": "scroll_chat('page(-1)')",
    "shift+pagedown,ctrl+pagedown": "scroll_chat('page(1)')",
    "ctrl+end": "scroll_chat('last')",
}


class ApprovalDialog(DialogOverChat):
    """Asks about one call."""

    # No choice has the focus until the user moves to it, so Enter takes none.
    AUTO_FOCUS = ""

    # No style of the dialog depends on these, and setting their classes would style it all again.
    HORIZONTAL_BREAKPOINTS = []
    VERTICAL_BREAKPOINTS = []

    BINDINGS = [Binding(key, action, show=False, priority=True) for key, action in _KEYS.items()]

    def __init__(
        self, request: ApprovalRequest, chat: ChatParts, *, follows_screen: bool = False
    ) -> None:
        """With `follows_screen`, it opens because a key has just closed another screen."""
        super().__init__(chat)
        self._batch = AskingBatch(request)
        self._grant = offer_grant(request)
        self._guard = chat.guard
        self._guard.reset()
        self._follows_screen = follows_screen
        if follows_screen:  # That key may be held, or be pressed once more.
            self._guard.press()
        # F8 approves the calls that its label names, once there has been time to read them.
        self._offered: list[ApprovalRequest] = []
        self._seen_guard = TypeAheadGuard(chat.guard.clock)
        self._box = ApprovalBox(on_call_drawn=self._guard.start_once)
        self._advice = ""
        self._is_opening = True
        self._is_unfolded = False
        self._awaits_real_tool = False

    def compose(self) -> ComposeResult:
        self._show_call()
        yield self._box

    def on_mount(self) -> None:
        self.run_worker(self._batch.look_ahead(self._show_change))

    # What it shows

    def _show_call(self) -> None:
        entry = self._batch.shown
        request = entry.request
        is_foreign = self._batch.request.is_foreign
        if request is None:
            remark = f"it asks later, since {entry.problem}" if entry.problem else "previewing…"
            heading = (
                describe_foreign(remark) if is_foreign else describe_effect(entry.call, remark)
            )
            self._box.call_view.show_call(describe_arguments(entry.call), None)
        else:
            heading = describe_reason(request)
            blocks = describe_call(request, self._chat.workspace, unfolded=self._is_unfolded)
            self._box.call_view.show_call(describe_problem(entry) + blocks, entry)
        self._box.show_heading(heading, choose_border(entry.call, is_foreign=is_foreign))
        self._show_surroundings()

    def _show_surroundings(self) -> None:
        """Bring all but the call itself up to date."""
        batch = self._batch
        box = self._box
        box.border_title = safe_content(batch.title)
        box.later_list.show_calls(batch.later, batch.request, batch.shown)
        if batch.index == 0:
            width = self.app.size.width - FRAME_COLUMNS
            box.choices.show_for_waiting(batch.request, self._grant, width)
        else:
            box.choices.show_for_later(batch.request.number)
        self._offer_seen_calls()
        self._advise(self._advice)

        height = box.fit(self.app.size, is_zoomed=self._is_zoomed)
        if not self._is_zoomed and self in self.app.screen_stack:
            self._chat.make_room(height)

    def _offer_seen_calls(self) -> None:
        seen = self._batch.list_seen()
        if seen != self._offered:
            self._offered = seen
            self._seen_guard.start()
        self._box.choices.show_seen(seen)

    def _show_change(self, entry: Entry | None) -> None:
        if entry is self._batch.shown:
            self._show_call()
        else:
            self._show_surroundings()

    def _advise(self, advice: str) -> None:
        self._advice = advice
        hints = [describe_fold(self._batch.shown.request, unfolded=self._is_unfolded)]
        if self._batch.has_more_to_see:
            hints.append(_SEE_MORE)
        if self._is_chat_in_view:
            hints.append(_SCROLL_CHAT)
        if self._box.choices.lacks_room_for_answer and not advice:
            hints.append(_ANSWER)
        self._box.show_remarks(advice, hints, self._chat.composer.text, self.app.size.width)

    def _name_deciding_keys(self) -> None:
        verb = "answers" if self._batch.request.needs_answer else "approves"
        self._advise(f"Ctrl+Y {verb}, Escape denies")

    def on_watched_view_seen(self) -> None:
        if self._batch.later:
            self._show_surroundings()

    def on_resize(self, event: events.Resize) -> None:
        # A layout reports its own size, for which Textual would draw both screens again.
        if event.size == self.outer_size:
            event.prevent_default()
        self._show_surroundings()

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        """Count the guard from when the call is drawn, also after an editor has closed."""
        self._guard.reset()
        self._box.call_view.refresh()
        if self._is_opening:
            self._is_opening = False
            # Queued behind the app's keys, the first frame shows what was typed during mounting.
            # The widgets have only just been styled.
            event.prevent_default()
            self.app.call_later(self.post_message, events.ScreenResume(refresh_styles=False))

    # Moving about

    async def on_choice_chosen(self, message: Choice.Chosen) -> None:
        # Typing may have cleared the focus since Enter was read.
        if message.was_clicked or message.choice.has_focus:
            self.set_focus(None)
            await self.run_action(message.choice.action)

    def action_move_focus(self, step: int) -> None:
        if self.focused is None:
            self.set_focus(self._box.choices.deny)
        elif step > 0:
            self.focus_next()
        else:
            self.focus_previous()

    def action_step(self, step: int) -> None:
        if self.focused is None:
            self._go_to((self._batch.index + step) % len(self._batch.entries))
        else:
            self.action_move_focus(step)

    def on_block_view_block_clicked(self, message: ScrollingView.BlockClicked) -> None:
        if isinstance(message.block, LaterLine):
            self._go_to(self._batch.entries.index(message.block.entry))

    def _go_to(self, index: int) -> None:
        if index == self._batch.index:
            return
        self._batch.index = index
        self._advice = ""
        self.set_focus(None)
        self._show_call()
        self._box.later_list.reveal(max(0, index - 1))

    async def action_scroll_call(self, action: str) -> None:
        await self._box.call_view.run_action(action)

    def action_zoom(self) -> None:
        self._is_zoomed = not self._is_zoomed
        self._show_surroundings()

    def action_unfold(self) -> None:
        self._is_unfolded = not self._is_unfolded
        self._show_call()

    # Answering

    def action_approve(self) -> None:
        self._approve(None)

    def action_approve_with_grant(self) -> None:
        if self._grant is not None:
            self._approve(self._grant)

    def action_approve_with_wide_grant(self) -> None:
        wide = offer_wide_grant(self._batch.request)
        if wide is not None:
            self._approve(Grant(wide.rules, RuleSource.SESSION_GRANT))

    def _approve(self, grant: Grant | None) -> None:
        may_approve = self._guard.press()
        if self._batch.index != 0:  # The key may have been meant for the call on the screen.
            self._go_to(0)
        elif not may_approve:
            self._advise(TOO_SOON)
        elif self._batch.request.needs_answer:
            self.action_answer()
        else:
            self.dismiss(Approve(self._batch.request, grant))

    def action_approve_seen(self) -> None:
        may_approve = self._guard.press() and self._seen_guard.has_expired
        if not self._offered:
            return
        if may_approve:
            waiting, *later = self._offered
            self.dismiss(Approve(waiting, later=tuple(later)))
        else:
            self._advise(TOO_SOON)

    def action_deny(self) -> None:
        self._deny(Deny())

    def action_stop_turn(self) -> None:
        self._deny(Deny(stop_turn=True))

    def _deny(self, denial: Deny) -> None:
        # The keys that deny also close a screen.
        if self._follows_screen and not self._guard.press():
            self._advise(TOO_SOON)
        else:
            self.dismiss(denial)

    def action_show_real_tool(self) -> None:
        real = self._batch.request.real_tool
        if real is not None and not self._awaits_real_tool:
            self._awaits_real_tool = True
            self._go_to(0)
            self._advise(f"Previewing {real.name}…")
            self.run_worker(self._show_real_tool(real))

    async def _show_real_tool(self, real: RealTool) -> None:
        try:
            request = await real.prepare()
        except (CallError, ToolchatError, OSError) as error:
            self._batch.entries[0].real_tool_problem = f"{real.name} cannot take it: {error}"
        else:
            self._batch.revise(request)
            self._grant = offer_grant(request)
            # Ctrl+Y has just changed from opening a form to running a tool.
            self._guard.reset()
            self.set_focus(None)
        self._awaits_real_tool = False
        self._advice = ""
        self._show_call()

    # The dialogs over this one. None of them approves.

    def _prepare_to_cover(self) -> None:
        self._go_to(0)
        # Enter can finish such a dialog, and must find no choice here when it is pressed again.
        self.set_focus(None)

    def action_deny_with_reason(self) -> None:
        self._prepare_to_cover()
        self.app.push_screen(Prompt("Why? The model will read it"), self._deny_with_reason)

    def _deny_with_reason(self, reason: str | None) -> None:
        if reason is not None:
            self.dismiss(Deny(reason.strip()))

    def action_answer(self) -> None:
        asked = self._batch.asked
        if not asked.is_foreign:
            self._prepare_to_cover()
            form = AnswerForm(asked, self._chat.workspace, self._chat.variables)
            self.app.push_screen(form, self._answer)

    def _answer(self, answer: Answer | None) -> None:
        if answer is not None:
            self.dismiss(answer)

    def action_edit_arguments(self) -> None:
        # Few calls are edited, and only the form needs Textual's Select.
        from toolchat.ui.dialogs.call_form import ArgumentsForm

        if self._batch.request.needs_answer:
            return
        self._prepare_to_cover()
        request = self._batch.request
        form = ArgumentsForm(
            f"Edit {request.call.spec.name} · call {request.number}",
            request.call.spec,
            request.call.arguments,
            label="save, and look again",
            convert=partial(_revise, request),
            variables=self._chat.variables,
        )
        self.app.push_screen(form, self._show_revision)

    def _show_revision(self, revised: ApprovalRequest | None) -> None:
        values = self._batch.request.call.values
        # JSON tells 1 from true, which Python's == does not.
        if revised is None or to_json(revised.call.values) == to_json(values):
            return
        if self._grant == offer_grant(self._batch.request):  # Rules that the user wrote stay.
            self._grant = offer_grant(revised)
        self._batch.revise(revised)
        self._show_call()

    def action_edit_rules(self) -> None:
        if self._batch.request.needs_answer:
            return
        self._prepare_to_cover()
        request = self._batch.request
        rules = request.verdict.suggested_rules if self._grant is None else self._grant.rules
        self.app.push_screen(make_rule_editor(request, rules), self._offer_grant)

    def _offer_grant(self, grant: Grant | None) -> None:
        if grant is not None:
            self._grant = grant if grant.rules else None
            self._show_surroundings()


async def _revise(request: ApprovalRequest, arguments: Json) -> ApprovalRequest:
    return await request.revise(to_json(arguments))
