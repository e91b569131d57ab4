"""A call as a card in the live panel, and as a line in the conversation."""

from collections.abc import Iterator
from typing import Any

from rich.cells import chop_cells
from rich.text import Text
from textual.strip import Strip

from toolchat import events as ev
from toolchat.text import counted, duration, one_line, short_count, to_json, visible
from toolchat.ui.lines.blocks import CONSOLE, EMPTY_ROW, Block, line, spread, strip_of
from toolchat.ui.theme import ACCENT, BAD, CAUTION, EFFECT_STYLES, GOOD, MUTED

# A shape, a colour and a word for each state, so that none depends on colour alone.
STATES = {
    "streaming": ("◌", ACCENT, "streaming"),
    "waiting": ("○", CAUTION, "waiting"),
    "running": ("●", ACCENT, "running"),
    "done": ("✓", GOOD, "done"),
    "failed": ("✗", BAD, "failed"),
    "invalid": ("✗", BAD, "invalid"),
    "unknown": ("?", BAD, "outcome unknown"),
    "denied": ("⊘", CAUTION, "denied"),
    "not_run": ("–", MUTED, "not run"),
    "cancelled": ("■", MUTED, "cancelled"),
    "skipped": ("↻", MUTED, "skipped as a repeat"),
    "hosted": ("◇", MUTED, "run by the provider"),
}
_INDENT = "    "
_MOST_ARGUMENTS, _TEXT_ROWS = 8, 3


class Card(Block):
    def __init__(self, name: str, index: int | None) -> None:
        self.name, self.index = name, index
        self.state, self.effect = "streaming", ""
        self.fragments: list[str] = []
        self.arguments: dict[str, Any] | None = None
        self.notes: list[str] = []
        self.progress = ""
        self.ended: ev.CallEnded | None = None
        self.mention = _Mention(self)

    def changed(self) -> None:
        self._width = self.mention._width = 0

    def draw(self, width: int) -> list[Strip]:
        shape, colour, word = STATES[self.state]
        index = "" if self.index is None else f"[{self.index}] "
        ran_for = duration(self.ended.seconds) if self.ended and self.ended.seconds else ""
        status = ran_for if self.state == "done" else f"{word} {ran_for}".strip()
        right = line((self.effect, EFFECT_STYLES.get(self.effect, "")), "  ", (status, colour))
        name = line((f"{shape} ", colour), (index, MUTED), (self.name or "…", "bold"))
        if name.cell_len + right.cell_len >= width:
            right = line((status, colour))
        room = max(8, width - len(_INDENT))
        notes = (row for note in self.notes for row in _wrapped(note, room, MUTED))
        body = [*self._argument_rows(room), *notes, *self._result_rows(room)]
        return [
            strip_of(row, width) for row in (spread(name, right, width), *(line(_INDENT) + row for row in body))
        ] + [EMPTY_ROW]

    def _decoded(self) -> dict[str, Any]:
        """For display only: the partial parser accepts much that the gate refuses."""
        import jiter

        if self.arguments is not None:
            return self.arguments
        self.fragments = [text := "".join(self.fragments)]
        try:
            value = jiter.from_json(text.lstrip("( \n").encode(), partial_mode="trailing-strings")
        except ValueError:
            value = None
        return value if isinstance(value, dict) else {"": text} if text.strip("( \n") else {}

    def _argument_rows(self, room: int) -> Iterator[Text]:
        arguments = list(self._decoded().items())
        growing = self.state == "streaming" and not self.fragments[0].endswith('"}')
        if len(arguments) > _MOST_ARGUMENTS:
            yield line((f"{len(arguments) - _MOST_ARGUMENTS} more arguments", MUTED))
            arguments = arguments[-_MOST_ARGUMENTS:] if growing else arguments[:_MOST_ARGUMENTS]
        column = min(room // 3, max((len(name) for name, _ in arguments), default=0))
        for position, (name, value) in enumerate(arguments, 1):
            label = (f"{one_line(name, room // 2):<{column}}  " if name else "", MUTED)
            cursor = ("▌" if growing and position == len(arguments) else "", ACCENT)
            text = value if isinstance(value, str) else to_json(value)
            if len(text) < room and "\n" not in text:
                quote = '"' if isinstance(value, str) else ""
                row = line(label, quote + text + ("" if cursor[0] else quote), cursor)
                if row.cell_len <= room:
                    yield row
                    continue
            count = text.count("\n") + (not text.endswith("\n"))
            yield line(label, (f"{counted(count, 'line')}, {short_count(len(text))} characters", MUTED))
            rows = _excerpt(text, room - 3, tail=bool(cursor[0]))
            yield from (line(("│ ", MUTED), row, cursor if n == len(rows) else "") for n, row in enumerate(rows, 1))

    def _result_rows(self, room: int) -> Iterator[Text]:
        if not (ended := self.ended):
            yield from (
                line(("┆ ", ACCENT), row) for row in _excerpt(self.progress.rstrip(), room - 2, tail=True, most=6)
            )
            return
        if self.state == "done":
            rows = _excerpt(ended.result.strip(), room - 2, tail=False, most=_TEXT_ROWS + 1)
            yield from (line(("  " if n else "→ ", GOOD), row) for n, row in enumerate(rows[:_TEXT_ROWS]))
            if len(rows) > _TEXT_ROWS or ended.whole is not None:
                seen = "" if ended.whole is None else f"; the model saw {len(ended.shown):,}"
                yield line((f"  {len(ended.result):,} characters{seen}", MUTED))
        else:
            yield from _wrapped(ended.shown.removeprefix("[error] "), room, STATES[self.state][1])
        if ended.debug:  # The end of the traceback, or of what the plugin printed.
            yield from (line(("┆ " + row, MUTED)) for row in _excerpt(ended.debug, room - 2, tail=True, most=4))


class _Mention(Block):
    def __init__(self, card: Card) -> None:
        self._card = card

    def draw(self, width: int) -> list[Strip]:
        shape, colour, word = STATES[self._card.state]
        state = "" if self._card.state == "done" else f"  {word}"
        return [strip_of(line((f"  {shape} ", colour), self._card.name, (state, MUTED)), width)]


def _excerpt(text: str, room: int, *, tail: bool, most: int = _TEXT_ROWS) -> list[str]:
    part = text[-room * most :] if tail else text[: room * most]
    lines = visible(part.replace("\r\n", "\n")).expandtabs(4).split("\n") if part else []
    rows = [row for each in lines for row in chop_cells(each, room) or [""]]
    return rows[-most:] if tail else rows[:most]


def _wrapped(text: str, room: int, style: str) -> Iterator[Text]:

    yield from Text(visible(text[: room * 4]), style).wrap(CONSOLE, room, overflow="fold", tab_size=4)[:5]
