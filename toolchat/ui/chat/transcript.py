"""Turns events into the blocks of the two panes, for live sessions, past ones and replays alike."""

from collections.abc import Iterable

from toolchat.core import events as ev
from toolchat.core.ledger import Ledger
from toolchat.ui.chat.call_log import CallLog
from toolchat.ui.render.block import GAP, Block
from toolchat.ui.render.fold import PREVIEW_ROWS, Fold, FoldedText
from toolchat.ui.render.line import Styled
from toolchat.ui.render.markdown import MarkdownStream, markdown_blocks
from toolchat.ui.render.text_blocks import WrappedText, wrapped_blocks
from toolchat.ui.theme import ACCENT, BAD, CAUTION, MUTED
from toolchat.util.text import one_line

MAX_NOTE_TITLE_CHARS = 40
MAX_UNFOLDED_MESSAGE_CHARS = 600

_USER_PREFIX = ("› ", f"bold {ACCENT}")
_NOTICE_PREFIXES: dict[ev.Level, Styled] = {
    "info": ("· ", MUTED),
    "warning": ("! ", CAUTION),
    "error": ("✗ ", BAD),
}


class Transcript:
    """Holds the blocks of one session, which a `Panes` draws."""

    def __init__(self, past: Iterable[ev.Event] = ()) -> None:
        self.conversation: list[Block] = []
        self.calls = CallLog(lambda card: self.conversation.append(card.line))
        self.ledger = Ledger()
        self.last_answer: str | None = None
        self.messages: list[str] = []
        """These are what the user has sent, oldest first."""
        self.are_folds_open = False
        self.has_failure = False
        """A request or a call of the latest turn has failed."""
        self._has_request = False  # The turn that is under way has sent one.
        # These come before their message, and are shown under it.
        self._attachments: list[ev.NoteAdded] = []
        # After an offer, Ctrl+R takes it and does not retry.
        self._has_offer = False
        # Nor can it retry what a tapped program has sent.
        self._is_programs_turn = False

        # These are the parts of the reply that is streaming.
        self._answer: MarkdownStream | None = None
        self._reasoning: Fold | None = None

        for event in past:
            self.apply(event)

    def catch_up(self) -> None:
        if self._answer is not None:
            self._answer.catch_up()

    def set_folds_open(self, is_open: bool) -> None:
        self.are_folds_open = is_open
        for block in self.conversation:
            if isinstance(block, Fold):
                block.set_open(is_open)

    def apply(self, event: ev.Event) -> None:
        if not isinstance(event, ev.DELTAS):
            self.ledger.apply(event)
        match event:
            case ev.TextDelta():
                if self._answer is None:
                    self._answer = MarkdownStream(self.conversation)
                self._answer.append(event.text)
            case ev.ReasoningDelta():
                if self._reasoning is None:
                    self._reasoning = self._add_fold("Reasoning")
                self._reasoning.append(event.text)
            case ev.TurnStarted():
                self.has_failure = False
                self._has_offer = False
                self._is_programs_turn = False
                if event.text is not None:
                    self._add_message(event.text, event.prompt)
            case ev.CallTyped():
                self._add_paragraph([])
            case ev.CallEnded() if event.state in ev.FAILED_STATES:
                self.has_failure = True
            case ev.RequestSent():
                self._has_request = True
                self._is_programs_turn = event.sender != "toolchat"
            case ev.ReplyEnded():
                self._end_reply(event)
            case ev.NoteAdded():
                self._add_note(event)
            case ev.Notice() if event.offer:
                self._has_offer = True
                self.has_failure |= self._has_request
                self._add_notice(f"{event.text} Ctrl+R runs {event.offer}.", event.level)
            case ev.Notice():
                # The tap warns of a faulty call, which it passes on all the same.
                self.has_failure |= self._is_programs_turn and event.level == "warning"
                self._add_notice(event.text, event.level)
            case ev.TurnEnded():
                self._end_turn(event)
                self._has_request = False
        self.calls.apply(event)

    def _end_reply(self, reply: ev.ReplyEnded) -> None:
        """Finish what was streamed, and add what was not, which in a past session is all of it."""
        if self._answer is not None:
            self._answer.finish(reply.text)
        if reply.reasoning and self._reasoning is None:
            self._add_fold("Reasoning").append(reply.reasoning)
        if reply.text and self._answer is None:
            self.conversation += markdown_blocks(reply.text)
        if reply.text:
            self.last_answer = reply.text

        self._answer = None
        self._reasoning = None

    def _add_message(self, text: str, prompt: str) -> None:
        # Editing a prompt starts from the user's own line, so a server's text is never read as one.
        self.messages.append(prompt or text)
        blocks = _make_message_blocks(prompt or text)
        if prompt:
            for note in [*self._attachments, ev.NoteAdded(text)]:
                blocks += _make_prompt_blocks(note)
        else:
            blocks += [self._make_attachment_block(note) for note in self._attachments]
        self._add_paragraph(blocks)
        self._attachments = []

    def _make_attachment_block(self, note: ev.NoteAdded) -> Block:
        title = f"Attached {note.attachment}"
        if note.media and "\n" not in note.text:  # The text is only a heading.
            return WrappedText(title, MUTED, ("· ", MUTED))
        fold = Fold(title, is_open=self.are_folds_open)
        fold.append(note.text)
        return fold

    def _add_note(self, note: ev.NoteAdded) -> None:
        if note.attachment:
            self._attachments.append(note)
        else:
            start = one_line(note.text, MAX_NOTE_TITLE_CHARS).removesuffix(".")
            self._add_fold(f"Told the model: {start}").append(note.text)

    def _end_turn(self, ended: ev.TurnEnded) -> None:
        match ended.outcome:
            case "failed":
                self._add_failure(ended.message)
            case "limit":
                self._add_notice(f"{ended.message} Ctrl+R goes on. /limits raises it.", "warning")
            case "cancelled":
                self._add_notice(ended.message, "info")
            case "done" if ended.is_check:
                self._add_notice(ended.message, "info")

    def _add_failure(self, message: str) -> None:
        sentences = [message]
        if not self._has_offer and not self._is_programs_turn:
            sentences.append("Ctrl+R retries.")
        if self._has_request:  # With no bytes, the message is all that there is to know.
            self.has_failure = True
            sentences.append("F12 says why.")
        self._add_notice(" ".join(sentences), "error")

    def _add_paragraph(self, blocks: list[Block]) -> None:
        if self.conversation:
            self.conversation.append(GAP)
        self.conversation += blocks

    def _add_notice(self, text: str, level: ev.Level) -> None:
        prefix = _NOTICE_PREFIXES[level]
        _mark, colour = prefix
        self._add_paragraph(wrapped_blocks(text, colour, prefix))

    def _add_fold(self, title: str) -> Fold:
        fold = Fold(title, is_open=self.are_folds_open)
        self._add_paragraph([fold])
        return fold


def _make_prompt_blocks(note: ev.NoteAdded) -> list[Block]:
    heading = "As the model:" if note.role == "assistant" else "As you:"
    blocks: list[Block] = [
        WrappedText(heading, MUTED, ("  ", "")),
        FoldedText(note.text, prefix=("    ", "")),
    ]
    for media in note.media:
        blocks.append(WrappedText(f"Attached {media.media_type}", MUTED, ("    · ", MUTED)))
    return blocks


def _make_message_blocks(text: str) -> list[Block]:
    if len(text) <= MAX_UNFOLDED_MESSAGE_CHARS and text.count("\n") <= PREVIEW_ROWS:
        return wrapped_blocks(text, "bold", _USER_PREFIX)
    # The question often follows the paste, so a short last line stays in sight.
    start, _, last_line = text.rstrip().rpartition("\n")
    if not start.strip() or len(last_line) > MAX_UNFOLDED_MESSAGE_CHARS:
        return [FoldedText(text, "bold", _USER_PREFIX)]
    return [FoldedText(start, "bold", _USER_PREFIX), *wrapped_blocks(last_line, "bold", ("  ", ""))]
