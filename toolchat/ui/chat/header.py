"""The top row, which says where a message would go and what its calls may do."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from textual.content import Content

from toolchat.config.schema import AskLevel
from toolchat.config.server import Server
from toolchat.ui.render.line import safe_content
from toolchat.ui.widgets.still import Still
from toolchat.util.formatting import pluralize

MAX_WORKSPACE_CHARS = 24

_GAP = Content("   ")
_MUTED = "$text-muted"
_DOT = Content.styled(" · ", _MUTED)


@dataclass(frozen=True, kw_only=True)
class TapFacts:
    """What a tap shows in place of toolchat's own server and guards."""

    model: str
    upstream: str
    mode: str


@dataclass(frozen=True, kw_only=True)
class Facts:
    """What the header shows. Whatever is not known yet is None or empty."""

    server: Server | None
    workspace: str
    ask_level: AskLevel
    is_resuming: bool = False
    """A stored session is being opened, and may bring another server than this one."""
    has_sandbox: bool | None = None
    tool_count: int | None = None
    has_own_request: bool = False
    """The tools are those of the user's own request, which may set an effort too."""
    context: str = ""
    usage: str = ""
    tap: TapFacts | None = None


class _Extra(Enum):
    """The parts that are shown if there is room, the most wanted first."""

    DEFAULT_EFFORT = auto()
    WORKSPACE = auto()
    NAME = auto()
    SERVER = auto()
    CONTEXT = auto()
    USAGE = auto()


class Header(Still):
    ALLOW_SELECT = False

    def __init__(self, facts: Facts, show_overflow: Callable[[list[str]], None]) -> None:
        """`show_overflow` is given the figures for which the row has no room."""
        super().__init__()
        self._facts = facts
        self._show_overflow = show_overflow

    def show(self, facts: Facts) -> None:
        if facts != self._facts:
            self._facts = facts
            self._pass_on_overflow()
            self.refresh()

    def on_resize(self) -> None:
        self._pass_on_overflow()

    def _pass_on_overflow(self) -> None:
        extras = _choose_extras(self._facts, self.size.width)
        figures = {_Extra.USAGE: self._facts.usage, _Extra.CONTEXT: self._facts.context}
        self._show_overflow([figure for extra, figure in figures.items() if extra not in extras])

    def render(self) -> Content:
        width = self.size.width
        return _draw(self._facts, _choose_extras(self._facts, width), width)


def _choose_extras(facts: Facts, width: int) -> frozenset[_Extra]:
    extras: frozenset[_Extra] = frozenset()
    for extra in _Extra:
        if _draw(facts, extras | {extra}).cell_length <= width:
            extras |= {extra}
    return extras


def _draw(facts: Facts, extras: frozenset[_Extra], width: int | None = None) -> Content:
    """Draw the row as narrow as it can be, or else in this width."""
    name = Content()
    if facts.tap is not None:
        name = Content.styled("toolchat tap", "bold $primary") + _GAP
    elif _Extra.NAME in extras:
        name = Content.styled("toolchat", "bold $primary") + _GAP
    if facts.is_resuming:
        model = Content.styled("resuming…", _MUTED)
        settings = Content()
    elif facts.tap is None:
        model = safe_content(_name_model(facts.server, extras))
        settings = _draw_settings(facts, extras)
    else:
        model = _draw_route(facts.tap)
        settings = _GAP + Content.styled(facts.tap.mode, _MUTED)
    figures = _draw_figures(facts, extras)
    if width is None:
        return name + model + settings + figures

    # Only the model's name gives way, since its start is enough to tell it by.
    room = width - name.cell_length - settings.cell_length - figures.cell_length
    model = model.truncate(max(1, room), ellipsis=True)
    return name + model + settings.pad_right(max(0, room - model.cell_length)) + figures


def _name_model(server: Server | None, extras: frozenset[_Extra]) -> str:
    if server is None:
        return "no model chosen"
    if _Extra.SERVER in extras:
        return server.title
    return server.profile.model or "no model yet"


def _draw_route(tap: TapFacts) -> Content:
    upstream = safe_content(f"→ {tap.upstream}", _MUTED)
    if not tap.model:
        return upstream
    return safe_content(f"{tap.model} ") + upstream


def _draw_settings(facts: Facts, extras: frozenset[_Extra]) -> Content:
    row = Content()
    if facts.server is not None and facts.server.profile.reasoning_effort:
        row += _DOT + safe_content(facts.server.profile.reasoning_effort)
    elif facts.server is not None and _Extra.DEFAULT_EFFORT in extras and not facts.has_own_request:
        row += _DOT + Content.styled("default effort", _MUTED)
    if _Extra.WORKSPACE in extras:
        row += _GAP + safe_content(_shorten_path(facts.workspace), _MUTED)

    guards = [Content.styled(f"asks for {facts.ask_level}", _MUTED)]
    if facts.has_sandbox:
        guards.append(Content.styled("sandboxed", _MUTED))
    elif facts.has_sandbox is not None:
        guards.append(Content.styled("no sandbox", "$warning"))
    if facts.tool_count is not None:
        source = " of the request" if facts.has_own_request else ""
        guards.append(Content.styled(pluralize(facts.tool_count, "tool") + source, _MUTED))
    return row + _GAP + _DOT.join(guards)


def _draw_figures(facts: Facts, extras: frozenset[_Extra]) -> Content:
    row = Content()
    if facts.context and _Extra.CONTEXT in extras:
        row += _GAP + Content.styled(facts.context, _MUTED)
    if facts.usage and _Extra.USAGE in extras:
        row += _GAP + Content.styled(facts.usage, _MUTED)
    return row


def _shorten_path(path: str) -> str:
    if len(path) <= MAX_WORKSPACE_CHARS:
        return path
    end = path[-(MAX_WORKSPACE_CHARS - 1) :]
    return "…" + end[max(0, end.find("/")) :]
