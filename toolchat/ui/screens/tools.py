"""The tools screen: what is installed, what it costs, and what the model sees of it."""

from pathlib import Path

from rich.text import Text

from toolchat.config.schema import Profile
from toolchat.engine.inventory import Item, inventory
from toolchat.paths import from_home
from toolchat.text import counted, one_line
from toolchat.toolbox.namespace import Namespace
from toolchat.ui.commands.tools import set_controls
from toolchat.ui.lines.blocks import GAP, Block, line, section, spread, words
from toolchat.ui.screens.browser import Browser, bound
from toolchat.ui.screens.call_form import CallForm
from toolchat.ui.theme import ACCENT, BAD, CAUTION, EFFECT_STYLES, GOOD, MUTED

_STATES = {
    "on": ("●", GOOD),
    "deferred": ("◌", ACCENT),
    "off": ("○", MUTED),
    "failed": ("✗", BAD),
    "loading": ("…", MUTED),
}


class Tools(Browser[Namespace | Item]):
    KEYS = (
        ("space", "on or off", "screen.switch"),
        ("enter", "call", "screen.call"),
        ("f", "force next turn", "screen.force"),
        ("a", "allow only these", "screen.allow"),
    )
    BINDINGS = [*bound(*KEYS)]

    def on_mount(self) -> None:
        self._seen: object = None
        self._follow()
        self.set_interval(0.5, self._follow)

    def _follow(self) -> None:
        bench, connection = self.controller.chat.bench, self.controller.chat.connection
        spaces = [space for _, space in sorted(bench.catalog.namespaces.items())]
        now = (
            [(space.name, space.state, space.error, space.tools) for space in spaces],
            set(bench.policy.switched_off),
        )
        if now == self._seen:
            return
        self._seen = now
        items = inventory(bench, connection.profile if connection else Profile())
        self._members: dict[str, list[Item]] = {space.name: [] for space in spaces}
        for item in items:
            self._members[item.spec.namespace].append(item)
        rows: list[Namespace | Item] = []
        for space in spaces:
            rows += [space, *self._members[space.name]]
        self.rows.show(rows, "No tools. `toolchat tools new NAME` starts a plugin.", self.rows.cursor)
        sent = [item for item in items if item.state == "on"]
        self.show_heading("Tools", f"{len(sent)} of {len(items)} sent: ~{_tokens(sent):,} tokens a request (estimated)")

    def row(self, item: Namespace | Item, width: int) -> Text:
        if isinstance(item, Namespace):
            is_off = item.name in self.controller.chat.bench.policy.switched_off
            state = item.state if item.state != "ready" else "off" if is_off else ""
            about = (item.error, BAD) if item.error else (one_line(item.description, width), MUTED)
            source = "shipped" if item.shipped else Path(item.source).name if Path(item.source).is_absolute() else "MCP"
            right = line(
                (f"{source:<13}", MUTED),
                (f"{state:<9}", _STATES.get(state, ("", ""))[1]),
                (f"{f'~{_tokens(self._members[item.name])}':>6}", MUTED),
            )
            return spread(line((f"{item.name}  ", "bold"), about), right, width)
        (shape, colour), spec = _STATES[item.state], item.spec
        controls = self.controller.controls
        mark = (
            "  forced" if controls.choice == spec.name else "  allowed" if spec.name in (controls.allowed or ()) else ""
        )
        right = line(
            (f"{spec.effect:<13}", EFFECT_STYLES[spec.effect]),
            (f"{item.state:<9}", colour),
            (f"{f'~{item.tokens}':>6}", MUTED),
        )
        return spread(line((f"  {shape} ", colour), spec.name, (mark, CAUTION)), right, width)

    def describe(self, item: Namespace | Item) -> list[Block]:
        if isinstance(item, Namespace):
            head = words(f"{from_home(item.source)} · {counted(len(item.tools), 'tool')}", MUTED)
            details = section("Error", item.error) + section("Traceback and output", item.debug)
            return [*head, GAP, *section("Description", item.description), *details]
        place = f"{from_home(item.spec.file)}:{item.spec.line}" if item.spec.line else item.spec.file
        lax = words(f"Sent without strict: {item.lax_reason}.", CAUTION) if item.lax_reason else []
        language = "" if item.profile.api == "text" else "json"
        return [*words(place, MUTED), *lax, GAP, *section("What the model sees", item.definition(indent=2), language)]

    def action_switch(self) -> None:
        if (item := self.rows.current) is None:
            return
        off = self.controller.chat.bench.policy.switched_off
        if isinstance(item, Item) and item.spec.namespace in off:  # One tool comes back on; the others stay off.
            off ^= {item.spec.namespace}
            off |= {each.spec.name for each in self._members[item.spec.namespace]}
        off ^= {item.name if isinstance(item, Namespace) else item.spec.name}
        self._follow()

    def action_force(self) -> None:
        if isinstance(item := self.rows.current, Item):
            forced = self.controller.controls.choice == item.spec.name
            set_controls(self.controller, choice="auto" if forced else item.spec.name, allowed=None)
            self.rows.refresh()

    def action_allow(self) -> None:
        if (item := self.rows.current) is not None:
            names = {item.spec.name} if isinstance(item, Item) else {spec.name for spec in item.tools}
            allowed = set(self.controller.controls.allowed or ()) ^ names
            set_controls(self.controller, choice="auto", allowed=tuple(sorted(allowed)) or None)
            self.rows.refresh()

    def action_call(self) -> None:
        if isinstance(item := self.rows.current, Item):
            self.controller.spawn(self._call(item))

    on_rows_chosen = action_call

    async def _call(self, item: Item) -> None:
        self.controller.require_idle()
        runner = self.controller.chat.bench.catalog.namespaces[item.spec.namespace].runner
        if (arguments := await self.controller.open(CallForm(item.spec, runner))) is not None:
            self.dismiss()
            await self.controller.call(item.spec.name, arguments)


def _tokens(items: list[Item]) -> int:
    return sum(item.tokens for item in items if item.state == "on")
