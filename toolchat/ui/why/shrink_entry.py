"""The row and the page of a shrinking: first its progress, and then what it has proved."""

import math
from dataclasses import replace

from rich.text import Text

from toolchat.devtools.why.shrinking import ShrinkProgress, ShrinkResult
from toolchat.sessions.trace import RequestStep
from toolchat.ui.render.block import GAP, Block
from toolchat.ui.render.line import make_line
from toolchat.ui.render.text_blocks import verbatim_blocks, wrapped_blocks
from toolchat.ui.theme import ACCENT, MUTED
from toolchat.ui.why.entries import Entry, describe_fault
from toolchat.util.text import one_line, to_json

_BAR_WIDTH = 20


def name_request(request: RequestStep | None) -> str:
    return "the loaded request" if request is None else f"request {request.number}"


class ProgressEntry(Entry):
    def __init__(self, request: RequestStep | None) -> None:
        self.title = f"Shrinking {name_request(request)}"
        self.progress: ShrinkProgress | None = None

    def draw_row(self, width: int) -> Text:
        return make_line(("◌ ", ACCENT), f"{self.title}…")

    def describe(self) -> list[Block]:
        advice = wrapped_blocks("Escape stops, and keeps the smallest request so far.", MUTED)
        progress = self.progress
        if progress is None:
            return [*wrapped_blocks("Connecting…"), GAP, *advice]
        spent = math.ceil(_BAR_WIDTH * progress.sent / progress.budget)
        bar = ("━" * spent).ljust(_BAR_WIDTH, "·")
        return [*wrapped_blocks(bar, ACCENT), *wrapped_blocks(progress.describe()), GAP, *advice]


class ShrunkEntry(Entry):
    def __init__(self, request: RequestStep | None, result: ShrinkResult) -> None:
        self.title = f"What shrinking {name_request(request)} has shown"
        self.request = request
        self.result = result
        if result.diagnoses and request is not None:
            # Its lines would be of a trial's reply, which the session does not have.
            self.fault = replace(result.diagnoses[0], request=request.number, line=0, call=None)

    def draw_row(self, width: int) -> Text:
        diagnoses = self.result.diagnoses
        if not diagnoses:
            return make_line(("◇ shrink ", ACCENT), one_line(self.result.summary, width))
        return make_line(("◆ shrink ", ACCENT), one_line(diagnoses[0].problem, width))

    def describe(self) -> list[Block]:
        result = self.result
        blocks: list[Block] = []
        for diagnosis in result.diagnoses:
            blocks += describe_fault(diagnosis)
            if diagnosis.pointer:
                blocks += wrapped_blocks(diagnosis.pointer, MUTED)
            blocks.append(GAP)
        for sentences in (result.summary, *result.notes):
            blocks += wrapped_blocks(sentences, MUTED if result.diagnoses else "")
        blocks += wrapped_blocks("The session does not store this. Press x to export it.", MUTED)
        if result.has_failed:
            blocks += [GAP, *wrapped_blocks("The smallest request that failed", "bold")]
            blocks += verbatim_blocks(to_json(result.smallest, indent=2), "json", "  ")
        return blocks
