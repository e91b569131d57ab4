"""The tools screen: what is installed, what it costs, and what the model sees of it."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from rich.text import Text

from toolchat.core.controls import ToolChoice
from toolchat.core.events import Event
from toolchat.core.status import ToolsChanged
from toolchat.core.tools import Namespace, ToolSpec
from toolchat.engine.conversation import Conversation
from toolchat.engine.toolbox import ToolListing
from toolchat.engine.workspace import Workspace
from toolchat.ui.chat.turns import TurnRunner
from toolchat.ui.render.block import GAP, Block
from toolchat.ui.render.line import align_ends, make_line
from toolchat.ui.render.text_blocks import section_blocks, wrapped_blocks
from toolchat.ui.screens.browser import Browser
from toolchat.ui.tasks import TaskRunner
from toolchat.ui.theme import ACCENT, BAD, CAUTION, EFFECT_STYLES, GOOD, MUTED
from toolchat.ui.widgets.key_hint import KeyHint, bind_hints
from toolchat.util.formatting import pluralize
from toolchat.util.text import one_line

_STATE_SHAPES = {"on": "●", "deferred": "◌", "off": "○"}
_STATE_COLOURS = {"on": GOOD, "deferred": ACCENT, "off": MUTED, "failed": BAD, "loading": MUTED}


@dataclass(frozen=True)
class TypedCall:
    """A call that the user has filled in, and that the chat is to run."""

    tool: str
    arguments: str


class ToolBrowser(Browser[Namespace | ToolListing, TypedCall]):
    HINTS = (
        KeyHint("space", "on or off", "screen.switch"),
        KeyHint("enter", "call", "screen.call"),
        KeyHint("f", "force next turn", "screen.force"),
        KeyHint("a", "allow only these", "screen.allow"),
    )
    BINDINGS = [*bind_hints(*HINTS)]

    def __init__(
        self,
        workspace: Workspace,
        conversation: Conversation,
        turns: TurnRunner,
        tasks: TaskRunner,
    ) -> None:
        super().__init__(tasks)
        self._tools = workspace.tools
        self._folders = workspace.settings.environment.folders
        self._conversation = conversation
        self._turns = turns
        self._subscriptions = ExitStack()
        self._listings_by_namespace: dict[str, list[ToolListing]] = {}

    def on_mount(self) -> None:
        self._subscriptions.callback(self._conversation.subscribe(self._observe))
        self._list_tools()

    def on_unmount(self) -> None:
        self._subscriptions.close()

    def _observe(self, event: Event) -> None:
        if isinstance(event, ToolsChanged):
            self._list_tools()

    def _list_tools(self) -> None:
        namespaces = sorted(self._tools.namespaces, key=lambda namespace: namespace.name)
        listings = self._tools.list_for(self._conversation.model.profile)
        self._listings_by_namespace = {namespace.name: [] for namespace in namespaces}
        for listing in listings:
            self._listings_by_namespace[listing.spec.namespace].append(listing)

        items: list[Namespace | ToolListing] = []
        for namespace in namespaces:
            items += [namespace, *self._listings_by_namespace[namespace.name]]
        empty_text = "No tools. `toolchat tools new NAME` starts a plugin."
        self.rows.show(items, empty_text, self.rows.cursor)

        sent_count = sum(listing.state == "on" for listing in listings)
        cost = f"~{_count_sent_tokens(listings):,} tokens a request (estimated)"
        self.show_heading("Tools", f"{sent_count} of {len(listings)} sent: {cost}")

    # The rows

    def draw_row(self, item: Namespace | ToolListing, width: int) -> Text:
        if isinstance(item, Namespace):
            return self._draw_namespace(item, width)
        return self._draw_tool(item, width)

    def _draw_namespace(self, namespace: Namespace, width: int) -> Text:
        about = (one_line(namespace.description, width), MUTED)
        if namespace.error:
            about = (namespace.error, BAD)
        state: str = namespace.state
        if state == "ready":
            state = "" if self._tools.is_enabled(namespace.name) else "off"
        tokens = _count_sent_tokens(self._listings_by_namespace[namespace.name])

        left = make_line((f"{namespace.name}  ", "bold"), about)
        right = make_line(
            (f"{_name_source(namespace):<13}", MUTED),
            (f"{state:<9}", _STATE_COLOURS.get(state, "")),
            (f"~{tokens}".rjust(6), MUTED),
        )
        return align_ends(left, right, width)

    def _draw_tool(self, listing: ToolListing, width: int) -> Text:
        spec = listing.spec
        colour = _STATE_COLOURS[listing.state]
        left = make_line(
            (f"  {_STATE_SHAPES[listing.state]} ", colour),
            spec.name,
            (self._describe_controls(spec), CAUTION),
        )
        right = make_line(
            (f"{spec.effect:<13}", EFFECT_STYLES[spec.effect]),
            (f"{listing.state:<9}", colour),
            (f"~{listing.estimated_tokens}".rjust(6), MUTED),
        )
        return align_ends(left, right, width)

    def _describe_controls(self, spec: ToolSpec) -> str:
        controls = self._conversation.controls
        if controls.choice.tool == spec.name:
            return "  forced"
        if spec.name in (controls.allowed or ()):
            return "  allowed"
        return ""

    # The detail

    def describe(self, item: Namespace | ToolListing) -> list[Block]:
        if isinstance(item, Namespace):
            return self._describe_namespace(item)
        return self._describe_tool(item)

    def _describe_namespace(self, namespace: Namespace) -> list[Block]:
        source = self._folders.abbreviate(namespace.source)
        return [
            *wrapped_blocks(f"{source} · {pluralize(len(namespace.tools), 'tool')}", MUTED),
            GAP,
            *section_blocks("Description", namespace.description),
            *section_blocks("Error", namespace.error),
            *section_blocks("Traceback and output", namespace.debug),
        ]

    def _describe_tool(self, listing: ToolListing) -> list[Block]:
        spec = listing.spec
        definition = listing.definition
        place = spec.file
        if spec.line:
            place = f"{self._folders.abbreviate(spec.file)}:{spec.line}"

        blocks = wrapped_blocks(place, MUTED)
        if definition.lax_reason:
            blocks += wrapped_blocks(f"Sent without strict: {definition.lax_reason}.", CAUTION)
        text = definition.render(indent=2)
        return [*blocks, GAP, *section_blocks("What the model sees", text, definition.language)]

    # The keys

    def action_switch(self) -> None:
        item = self.rows.current
        if item is None:
            return
        name = item.name if isinstance(item, Namespace) else item.spec.name
        self._tools.set_enabled(name, not self._tools.is_enabled(name))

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
        specs = item.tools if isinstance(item, Namespace) else [item.spec]
        toggled = {spec.name for spec in specs}
        allowed = toggled ^ self._conversation.allowed_tools
        self.tasks.start_action(self._set_controls, ToolChoice(), tuple(sorted(allowed)) or None)

    async def _set_controls(self, choice: ToolChoice, allowed: tuple[str, ...] | None) -> None:
        """Run as an action, since it is refused if the tool has been removed meanwhile."""
        controls = replace(self._conversation.controls, choice=choice, allowed=allowed)
        self._conversation.set_next_controls(controls)
        self.rows.refresh()

    def on_row_list_chosen(self) -> None:
        self.action_call()

    def action_call(self) -> None:
        if isinstance(self.rows.current, ToolListing):
            self.tasks.start_action(self._fill_in_call, self.rows.current.spec)

    async def _fill_in_call(self, spec: ToolSpec) -> None:
        # Few sessions use the form, which alone needs Textual's Select.
        from toolchat.ui.dialogs.call_form import CallForm

        self._turns.require_idle()
        arguments = await self.tasks.show(CallForm(spec, self._tools.check_arguments))
        if arguments is not None:
            self.finish(TypedCall(spec.name, arguments))


def _count_sent_tokens(listings: Iterable[ToolListing]) -> int:
    return sum(listing.estimated_tokens for listing in listings if listing.state == "on")


def _name_source(namespace: Namespace) -> str:
    if namespace.kind == "shipped":
        return "shipped"
    if namespace.kind == "mcp":
        return "MCP"
    return Path(namespace.source).name
