"""The tools screen: what is installed, what it costs, and what the model sees of it."""

from contextlib import ExitStack
from dataclasses import dataclass, replace

from rich.text import Text
from textual.widgets import Input

from toolchat.core.controls import ToolChoice
from toolchat.core.events import Event, Notice
from toolchat.core.status import ToolsChanged
from toolchat.core.tools import Namespace, ToolSpec
from toolchat.engine.conversation import Conversation
from toolchat.engine.toolbox import ToolListing
from toolchat.engine.workspace import Workspace
from toolchat.ui.chat.turns import TurnRunner
from toolchat.ui.render.block import GAP, Block
from toolchat.ui.render.text_blocks import wrapped_blocks
from toolchat.ui.screens.browser import PAGE_KEYS, SCROLL, SEARCH, SEARCH_LINE_HINTS, Browser
from toolchat.ui.screens.keyed import BACK
from toolchat.ui.screens.tool_hints import ADOPT, EffectChange
from toolchat.ui.screens.tool_pages import (
    count_sent_tokens,
    describe_namespace,
    describe_tool,
    draw_namespace,
    draw_tool,
)
from toolchat.ui.tasks import TaskRunner
from toolchat.ui.theme import CAUTION
from toolchat.ui.widgets.key_hint import KeyHint, bind_also, bind_hints
from toolchat.ui.widgets.row_list import MOVE_BINDINGS

_CALL = KeyHint("enter", "call", "screen.call", "call the tool from a form")
_SWITCH = KeyHint("space", "turn off", "screen.switch", "turn a tool or a namespace off or on")
_FORCE = KeyHint("F", "force", "screen.force", "force the model to call this tool next turn")
_ALLOW = KeyHint("o", "allow only", "screen.allow", "allow only the marked tools next turn")
_COPY = KeyHint("y", "copy", "screen.copy", "copy the tool's definition, or the plugin's error")
_FILTER = SEARCH._replace(label="filter", help="in the list, filter by name and description")
_RELOAD = KeyHint("r", "reload", "screen.reload", "reload every plugin and MCP server")
_TOOL_KEYS = (_CALL, _SWITCH, _FORCE, _ALLOW, ADOPT, _COPY, _RELOAD)

_REQUEST = Namespace(
    name="(request)",
    kind="declared",
    source="This session's request",
    state="ready",
    description="Only these are sent, as they are. /describe changes a description.",
)


@dataclass(frozen=True)
class TypedCall:
    """A call that the user has filled in, and that the chat is to run."""

    tool: str
    arguments: str


class ToolBrowser(Browser[Namespace | ToolListing, TypedCall]):
    KEYS = (*_TOOL_KEYS, _FILTER, SCROLL, *PAGE_KEYS, BACK)
    BINDINGS = [
        *bind_hints(*_TOOL_KEYS),
        *bind_also(_FORCE, "f"),
        *bind_also(_ALLOW, "a"),
        *MOVE_BINDINGS,
    ]
    AUTO_FOCUS = "RowList"

    def __init__(
        self,
        workspace: Workspace,
        conversation: Conversation,
        turns: TurnRunner,
        tasks: TaskRunner,
        start_name: str | None = None,
    ) -> None:
        """It opens on the tool or the namespace that is named `start_name`."""
        filter_box = Input(placeholder="Filter by name and description", select_on_focus=False)
        filter_box.display = False
        super().__init__(tasks, filter_box)
        self._filter_box = filter_box
        self._start_name = start_name
        self._tools = workspace.tools
        self._effects = workspace.effects
        self._folders = workspace.settings.environment.folders
        self._mask = workspace.mask
        self._variables = workspace.settings.environment.variables
        self._conversation = conversation
        self._turns = turns
        self._subscriptions = ExitStack()
        self._note = ""
        self._is_reloading = False
        self._listings_by_namespace: dict[str, list[ToolListing]] = {}

    def on_mount(self) -> None:
        self._subscriptions.callback(self._conversation.subscribe(self._observe))
        self._subscriptions.callback(self._turns.watch_busy(self.show_hints))
        self._list_tools(self._start_name)

    def on_unmount(self) -> None:
        self._subscriptions.close()

    def _observe(self, event: Event) -> None:
        # A server's refusal of a tool comes with a notice.
        if isinstance(event, ToolsChanged | Notice):
            self._list_again()

    def _list_again(self) -> None:
        current = self.rows.current
        self._list_tools(None if current is None else _name_of(current))

    def _list_tools(self, cursor_name: str | None) -> None:
        """The cursor goes to the row of this name, or stays where it is if there is none."""
        namespaces, listings = self._find_listings()
        self._listings_by_namespace = _group_listings(namespaces, listings)

        items = self._filter_items(namespaces)
        names = [_name_of(item) for item in items]
        cursor = names.index(cursor_name) if cursor_name in names else self.rows.cursor
        empty_text = "No tools. `toolchat tools new NAME` starts a plugin."
        self.rows.show(items, "Nothing matches." if namespaces else empty_text, cursor)

        sent_count = sum(listing.state == "on" for listing in listings)
        cost = f"~{count_sent_tokens(listings):,} tokens a request (estimated)"
        self.show_heading("Tools", f"{sent_count} of {len(listings)} sent: {cost}", self._note)

    def _find_listings(self) -> tuple[list[Namespace], list[ToolListing]]:
        profile = self._conversation.model.profile
        if self._conversation.own_request is not None:
            tools = self._conversation.tools
            request = replace(_REQUEST, tools=list(tools))
            return [request], self._tools.list_as_written(tools, profile)
        namespaces = sorted(self._tools.namespaces, key=lambda namespace: namespace.name)
        return namespaces, self._tools.list_for(profile, self._conversation.findings)

    # The filter

    def _filter_items(self, namespaces: list[Namespace]) -> list[Namespace | ToolListing]:
        """Put those first whose names match. A filter lists a namespace only if it is empty."""
        words = self._filter_box.value.casefold().split()
        items: list[Namespace | ToolListing] = []
        for namespace in namespaces:
            listings = self._listings_by_namespace[namespace.name]
            if not words or not listings:
                items.append(namespace)
            items += listings
        named = [item for item in items if _has_words(_name_of(item), words)]
        others = [item for item in items if not _has_words(_name_of(item), words)]
        return named + [item for item in others if _has_words(_describe_briefly(item), words)]

    def action_search(self) -> None:
        if self.is_on_page:
            super().action_search()
        else:
            self._filter_box.display = True
            self.set_focus(self._filter_box)

    def on_input_changed(self) -> None:
        current = self.rows.current
        if self._filter_box.value:
            self._list_tools(None)
            self.rows.move_to(0)
        elif current is not None:
            self._list_tools(_name_of(current))
        else:
            self._list_tools(self._start_name)

    def on_input_submitted(self) -> None:
        self._filter_box.display = bool(self._filter_box.value)
        self.focus_pane(page=False)

    def action_move(self, steps: int) -> None:
        self.rows.action_move(steps)

    def action_back(self) -> None:
        if self.is_on_page or not self._filter_box.display:
            super().action_back()
            return
        self._filter_box.clear()
        self._filter_box.display = False
        self.focus_pane(page=False)

    # The rows and their pages

    def draw_row(self, item: Namespace | ToolListing, width: int) -> Text:
        if isinstance(item, ToolListing):
            return draw_tool(item, self._conversation.controls, width)
        tokens = count_sent_tokens(self._listings_by_namespace[item.name])
        return draw_namespace(item, tokens, width, is_enabled=self._tools.is_enabled(item.name))

    def describe(self, item: Namespace | ToolListing) -> list[Block]:
        hints = EffectChange.of(_list_specs(item)).describe()
        if isinstance(item, Namespace):
            return hints + describe_namespace(item, self._folders, self._mask)
        lapse = self._effects.explain_lapse(item.spec)
        if lapse is not None:
            hints = [*wrapped_blocks(f"It is irreversible again: {lapse}.", CAUTION), GAP, *hints]
        return hints + describe_tool(item, self._folders, self._mask)

    # The keys

    def list_hints(self) -> list[KeyHint]:
        item = self.rows.current
        if self.detail.is_typing or self.focused is self._filter_box:
            return [*SEARCH_LINE_HINTS]
        back = BACK._replace(label="clear filter") if self._filter_box.display else BACK
        if item is None:
            return [_FILTER, back] if self._filter_box.display else [_RELOAD, back]

        copy = [_COPY] if _find_text_to_copy(item) else []
        adopt = EffectChange.of(_list_specs(item)).key_hints
        if self.is_on_page:
            return [*self.page_hints, *adopt, *copy, BACK]
        hints = self._list_row_hints(item) + adopt
        return [*hints, _FILTER, self.switch_hint, *copy, self.zoom_hint, _RELOAD, back]

    def _list_row_hints(self, item: Namespace | ToolListing) -> list[KeyHint]:
        if not self._tools.is_enabled(_name_of(item)):
            return [_SWITCH._replace(label="turn on")]
        if self._conversation.own_request is not None:
            return []
        if isinstance(item, Namespace):
            return [_SWITCH, _ALLOW] if item.tools else [_SWITCH]

        is_forced = self._conversation.controls.choice.tool == item.spec.name
        is_allowed = item.spec.name in self._conversation.allowed_tools
        force = _FORCE._replace(label="unforce") if is_forced else _FORCE
        allow = _ALLOW._replace(label="unmark") if is_allowed else _ALLOW
        call = [] if self._turns.is_busy else [_CALL]
        return [*call, _SWITCH, force, allow]

    def action_copy(self) -> None:
        if self.rows.current is not None:
            self.app.copy_to_clipboard(_find_text_to_copy(self.rows.current))

    def action_reload(self) -> None:
        if not self._is_reloading:
            self._is_reloading = True
            self.tasks.start(self._reload)

    async def _reload(self) -> None:
        self._show_note("reloading…")
        outcome = "not reloaded"
        try:
            await self._tools.reload()
            outcome = "reloaded"
        finally:
            self._is_reloading = False
            self._show_note(outcome)

    def _show_note(self, note: str) -> None:
        self._note = note
        if self.is_attached:
            self._list_again()

    def action_switch(self) -> None:
        if self.rows.current is not None:
            name = _name_of(self.rows.current)
            self._tools.set_enabled(name, not self._tools.is_enabled(name))

    def action_adopt(self) -> None:
        if self.rows.current is not None:
            change = EffectChange.of(_list_specs(self.rows.current))
            self.tasks.start_action(self._change_effects, change)

    async def _change_effects(self, change: EffectChange) -> None:
        if change.adopts:
            await self._effects.adopt(change.tools)
        else:
            await self._effects.take_back(change.tools)
        self._show_note(change.outcome)

    def action_force(self) -> None:
        item = self.rows.current
        if not isinstance(item, ToolListing):
            return
        choice = ToolChoice.forcing(item.spec.name)
        if choice == self._conversation.controls.choice:
            choice = ToolChoice()
        self.tasks.start_action(self._set_controls, choice, None)

    def action_allow(self) -> None:
        item = self.rows.current
        if item is None:
            return
        toggled = {spec.name for spec in _list_specs(item)}
        allowed = toggled ^ self._conversation.allowed_tools
        self.tasks.start_action(self._set_controls, ToolChoice(), tuple(sorted(allowed)) or None)

    async def _set_controls(self, choice: ToolChoice, allowed: tuple[str, ...] | None) -> None:
        """Run as an action, since it is refused if the tool has been removed meanwhile."""
        controls = replace(self._conversation.controls, choice=choice, allowed=allowed)
        self._conversation.set_next_controls(controls)
        self.rows.refresh()
        self.show_hints()

    async def on_row_list_chosen(self) -> None:
        await self.run_action("call")

    def action_call(self) -> None:
        if isinstance(self.rows.current, ToolListing):
            self.tasks.start_action(self._fill_in_call, self.rows.current.spec)

    async def _fill_in_call(self, spec: ToolSpec) -> None:
        # Few sessions use the form, which alone needs Textual's Select.
        await self.tasks.preload("toolchat.ui.dialogs.call_form")
        from toolchat.ui.dialogs.call_form import CallForm

        self._turns.require_idle()
        form = CallForm(spec, self._tools.check_arguments, self._variables)
        arguments = await self.tasks.show(form)
        if arguments is not None:
            self.finish(TypedCall(spec.name, arguments))


def _group_listings(
    namespaces: list[Namespace],
    listings: list[ToolListing],
) -> dict[str, list[ToolListing]]:
    """A declared tool has no namespace, and is listed under its file or its request."""
    files = {spec.name: each.name for each in namespaces for spec in each.tools if spec.declaration}
    groups: dict[str, list[ToolListing]] = {namespace.name: [] for namespace in namespaces}
    for listing in listings:
        groups[listing.spec.namespace or files[listing.spec.name]].append(listing)
    return groups


def _name_of(item: Namespace | ToolListing) -> str:
    return item.name if isinstance(item, Namespace) else item.spec.name


def _list_specs(item: Namespace | ToolListing) -> list[ToolSpec]:
    return item.tools if isinstance(item, Namespace) else [item.spec]


def _describe_briefly(item: Namespace | ToolListing) -> str:
    description = item.description if isinstance(item, Namespace) else item.spec.description
    return f"{_name_of(item)} {description}"


def _has_words(text: str, words: list[str]) -> bool:
    return all(word in text.casefold() for word in words)


def _find_text_to_copy(item: Namespace | ToolListing) -> str:
    if isinstance(item, Namespace):
        return item.debug or item.error
    return item.definition.render(indent=2)
