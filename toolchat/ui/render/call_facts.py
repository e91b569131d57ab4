"""What is known of one call so far, gathered from its events."""

from contextlib import suppress
from dataclasses import dataclass, field

from toolchat.core.approval import without_edit_note
from toolchat.core.events import FAILED_STATES, CallEnded, CallProgress, Mended
from toolchat.core.tools import Json
from toolchat.core.traffic import TrafficLine
from toolchat.sdk.api import Effect
from toolchat.sdk.exact_json import read_json
from toolchat.ui.render.call_states import CardState
from toolchat.ui.render.call_summary import main_argument_name
from toolchat.ui.render.diff import is_diff
from toolchat.ui.render.printed import Printed
from toolchat.ui.render.results import Formatted, format_result
from toolchat.util.text import to_json

# A call that is written as a marker has these before its JSON.
_OPENING_CHARS = "( \n"


@dataclass(eq=False)
class CallFacts:
    number: int | None
    """A call that the provider ran, or that the reply turned out not to have, has no number."""
    name: str = ""
    index: int | None = None
    """The index is the call's position in its reply's stream, if it came in one."""
    state: CardState = "streaming"
    effect: Effect | None = None
    fragments: list[str] = field(default_factory=list)
    """These are the arguments as they came. They count until the gate has read them."""
    valid_arguments: Json | None = None
    notes: list[str] = field(default_factory=list)
    approved_by: str = ""
    was_passed_on: bool = False
    was_edited: bool = False
    was_mended: bool = False
    diff: str = ""
    progress: CallProgress | None = None
    printed: Printed = field(default_factory=Printed)
    traffic: list[TrafficLine] = field(default_factory=list)
    ended: CallEnded | None = None

    _parsed: tuple[str, Json] | None = None
    _formatted: Formatted | None = None

    def note_mends(self, event: Mended) -> None:
        self.notes += event.remarks + event.schema_remarks
        self.was_mended |= bool(event.mends)

    def end(self, ended: CallEnded) -> None:
        self.note_mends(ended)
        self.state = ended.state
        self.ended = ended
        self.progress = None
        self.printed = Printed()
        self.traffic = ended.traffic
        self._formatted = None

    @property
    def shows_diff(self) -> bool:
        """A change that failed may not have been made, and its error says more."""
        return self.state in ("running", "done") and is_diff(self.diff)

    @property
    def is_under_way(self) -> bool:
        return self.ended is None and self.state not in ("hosted", "not_run")

    @property
    def has_failed(self) -> bool:
        return self.state in FAILED_STATES

    @property
    def is_command(self) -> bool:
        return main_argument_name(self.arguments) == "command"

    @property
    def arguments_text(self) -> str:
        if self.valid_arguments is not None:
            return to_json(self.valid_arguments)
        if len(self.fragments) != 1:
            # The fragments stay joined, so that the next frame has only a few to add.
            self.fragments = ["".join(self.fragments)]
        return self.fragments[0]

    @property
    def arguments(self) -> Json:
        """These are for display only: until they are valid, they are as much as has arrived."""
        if self.valid_arguments is not None:
            return self.valid_arguments
        text = self.arguments_text
        if self._parsed is None or self._parsed[0] is not text:
            self._parsed = (text, _parse_partial(text))
        return self._parsed[1]

    @property
    def path(self) -> str:
        """This is the file that the call is mainly about, if there is one."""
        name = main_argument_name(self.arguments)
        if name in ("path", "file_path"):
            return str(self.arguments[name])
        return ""

    @property
    def output(self) -> str:
        """This is the result, or the latest output of a call that has none yet."""
        if self.ended is None:
            return "" if self.progress is None else self.progress.text
        if self.state == "passed_on":  # What stands in for its result is only for a model.
            return ""
        result = without_edit_note(self.ended.result) if self.was_edited else self.ended.result
        return result if self.state == "done" else result.removeprefix("[error] ")

    def format_output(self) -> Formatted:
        if self.ended is None:
            return format_result(self.output)
        if self._formatted is None:
            is_file_text = self.state == "done" and self.effect == "read"
            self._formatted = format_result(self.output, self.path if is_file_text else "")
        return self._formatted


def _parse_partial(text: str) -> Json:
    """Text that is no JSON object becomes one nameless argument."""
    import jiter

    source = text.lstrip(_OPENING_CHARS)
    if not source:
        return {}
    if source.startswith("{") and source.endswith("}"):  # jiter would round a long number.
        with suppress(ValueError, RecursionError):
            whole: Json = read_json(source)
            return whole
    try:
        value = jiter.from_json(source.encode(), partial_mode="trailing-strings")
    except ValueError:
        value = None
    if isinstance(value, dict):
        return value
    return {"": text}
