"""Draws an experiment: a row for each variant, and the page with the spread of their calls."""

from collections.abc import Callable

from rich.text import Text
from textual.strip import Strip

from toolchat.devtools.experiments.experiment import Experiment
from toolchat.devtools.experiments.outcomes import Hit, Outcome
from toolchat.devtools.experiments.reading import describe_cost, describe_time, list_spread
from toolchat.devtools.experiments.variants import Run, Variant
from toolchat.devtools.intervals import Interval
from toolchat.ui.render.block import GAP, Block
from toolchat.ui.render.line import Styled, align_ends, make_line, to_strip
from toolchat.ui.render.text_blocks import wrapped_blocks
from toolchat.ui.theme import ACCENT, BAD, BORDER, CAUTION, GOOD, MUTED
from toolchat.util.text import one_line

_MIN_WIDTH_FOR_BAR = 100
_BAR_CELLS = 20
_MAX_SPREAD_ROWS = 30
_MAX_LABEL_CHARS = 400
_MAX_REPLY_CHARS = 2000

_INTRODUCTION = (
    "Nothing has been sent yet. r sends the request again, and shows the spread of its calls. "
    "v adds a variant, with another description, prompt, message, field or model. "
    "h says what a hit is, now or afterwards. No tool runs."
)


class _Row(Block):
    """One row, which is cut and not wrapped, so that columns stay columns."""

    def __init__(self, make: Callable[[int], Text]) -> None:
        self._make = make

    def draw(self, width: int) -> list[Strip]:
        return [to_strip(self._make(width), width)]


def _make_row(*parts: str | Styled) -> Block:
    return _Row(lambda _width: make_line(*parts))


def _mark_outcome(outcome: Outcome, hit: Hit | None) -> Styled:
    if not outcome.is_counted:
        return ("!", BAD)
    if hit is None:
        return ("●", "")
    return ("✓", GOOD) if hit.is_met_by(outcome) else ("✗", CAUTION)


def _mark_run(run: Run, hit: Hit | None) -> Styled:
    if run.outcome is not None:
        return _mark_outcome(run.outcome, hit)
    return ("◌", ACCENT) if run.has_started else ("·", MUTED)


def draw_variant(
    experiment: Experiment, variant: Variant, selected: Run | None, width: int
) -> Text:
    hit = experiment.hit
    most_runs = max(len(each.runs) for each in experiment.variants)
    right = _draw_marks(variant, hit, selected, cells=min(most_runs, max(10, width // 7)))
    if hit is not None and most_runs:
        score = variant.score(hit)
        count_cells = 2 * len(str(most_runs)) + 1
        interval = str(score.interval) if score.runs else ""
        right += make_line(f" {score!s:>{count_cells}} {interval:>7}")
        if width >= _MIN_WIDTH_FOR_BAR:
            right += _draw_interval(score.interval if score.runs else None)
    if most_runs:
        right += make_line((f" {describe_time(variant):>7} {describe_cost(variant):>8}", MUTED))
    return align_ends(make_line((variant.letter, ACCENT), " ", variant.label), right, width)


def _draw_marks(variant: Variant, hit: Hit | None, selected: Run | None, cells: int) -> Text:
    """Of more runs than fit, show those up to the selected one, or else up to the latest."""
    runs = variant.runs
    last = sum(run.has_started for run in runs) if selected is None else runs.index(selected) + 1
    start = max(0, last - cells)
    marks = []
    for run in runs[start : start + cells]:
        shape, style = _mark_run(run, hit)
        marks.append((shape, f"{style} reverse" if run is selected else style))
    return make_line(*marks, " " * (cells - len(marks)))


def _draw_interval(interval: Interval | None) -> Text:
    """Draw the interval on a line from 0 to 100%, where an overlap is plain to see."""
    if interval is None:
        return make_line(" " * (_BAR_CELLS + 1))
    start = min(int(interval.low * _BAR_CELLS), _BAR_CELLS - 1)
    end = min(int(interval.high * _BAR_CELLS) + 1, _BAR_CELLS)
    before = ("─" * start, BORDER)
    after = ("─" * (_BAR_CELLS - end), BORDER)
    return make_line(" ", before, ("━" * (end - start), ACCENT), after)


def make_page(experiment: Experiment, variant: Variant, selected: Run | None) -> list[Block]:
    parts = [_draw_streams(experiment), _draw_spread(experiment)]
    if not any(each.runs for each in experiment.variants):
        message = experiment.source.message
        if message is not None:
            parts.append(
                wrapped_blocks(one_line(message.text, _MAX_LABEL_CHARS), "", ("› ", ACCENT))
            )
        parts.append(wrapped_blocks(_INTRODUCTION, MUTED))
    if selected is not None and selected.outcome is not None:
        parts.append(_describe_run(experiment, variant, selected, selected.outcome))
    parts.append(_describe_variant(variant))
    return [block for part in parts if part for block in (GAP, *part)][1:]


def _draw_streams(experiment: Experiment) -> list[Block]:
    return [
        _draw_stream(variant.name_run(run), run.tail)
        for variant in experiment.variants
        for run in variant.runs
        if run.has_started and run.outcome is None
    ]


def _draw_stream(name: str, tail: str) -> Block:
    head = f"◌ {name}  "
    text = " ".join(tail.split()) or "…"
    return _Row(lambda width: make_line((head, ACCENT), text[len(head) - width :]))


def _draw_spread(experiment: Experiment) -> list[Block]:
    spread = list_spread(experiment)
    if not spread:
        return []
    variants = experiment.variants
    cells = max(len(str(len(variant.runs))) for variant in variants) + 1
    letters = "".join(variant.letter.rjust(cells) for variant in variants)
    blocks = [_make_row(" ", (letters, ACCENT), ("  what came", MUTED))]
    for row in spread[:_MAX_SPREAD_ROWS]:
        counts = "".join(str(row.counts[variant] or "·").rjust(cells) for variant in variants)
        mark = _mark_outcome(row.outcome, experiment.hit)
        blocks.append(_make_row(mark, counts, "  ", row.outcome.label[:_MAX_LABEL_CHARS]))
    if len(spread) > _MAX_SPREAD_ROWS:
        blocks.append(_make_row((f"  and {len(spread) - _MAX_SPREAD_ROWS} rarer ones", MUTED)))
    return blocks


def _describe_run(
    experiment: Experiment, variant: Variant, run: Run, outcome: Outcome
) -> list[Block]:
    shape, style = _mark_outcome(outcome, experiment.hit)
    label = outcome.detail or outcome.label
    prefix = (f"{shape} {variant.name_run(run)}  ", style)
    blocks = wrapped_blocks(label[:_MAX_REPLY_CHARS], prefix=prefix)
    if run.trial is not None:
        reply = run.trial.reply
        written = [f"{call.tool} {call.arguments}" for call in reply.calls if not outcome.calls]
        for text in filter(str.strip, [reply.text, *written]):
            blocks += wrapped_blocks(one_line(text, _MAX_REPLY_CHARS), MUTED, ("  ", ""))
    return blocks


def _describe_variant(variant: Variant) -> list[Block]:
    facts = [variant.model, variant.destination.place, *map(str, variant.changes.fields)]
    prefix = (f"{variant.letter} ", ACCENT)
    blocks = wrapped_blocks(" · ".join(filter(None, facts)), MUTED, prefix)
    for name, text in variant.changes.list_texts():
        blocks += wrapped_blocks(f"{name}: {text}", prefix=("  ", ""))
    return blocks
