"""Every rule in force, and where it comes from."""

from rich.text import Text

from toolchat.errors import ToolchatError
from toolchat.gate.rules import Rule
from toolchat.ui.lines.blocks import Block, line, section, spread
from toolchat.ui.screens.browser import Browser, bound
from toolchat.ui.theme import BAD, GOOD, MUTED


class Rules(Browser[tuple[str, Rule]]):
    KEYS = (("delete", "revoke", "screen.revoke"),)
    BINDINGS = [*bound(*KEYS, ("backspace", "", "screen.revoke"))]

    def on_mount(self) -> None:
        self.show_heading("Rules", "deny wins")
        self._list()

    def _list(self) -> None:
        try:
            allow, deny = self.controller.chat.bench.policy.rules()
        except ToolchatError as error:
            self.rows.show([], str(error))
            return
        rules = [*(("deny", rule) for rule in deny), *(("allow", rule) for rule in allow)]
        self.rows.show(rules, "No rules. Ctrl+S in an approval dialog grants one.", self.rows.cursor)

    def row(self, item: tuple[str, Rule], width: int) -> Text:
        kind, rule = item
        return spread(
            line((f"{kind:<7}", BAD if kind == "deny" else GOOD), str(rule)), line((rule.source, MUTED)), width
        )

    def describe(self, item: tuple[str, Rule]) -> list[Block]:
        return section(item[0].capitalize(), str(item[1])) + section("Source", item[1].source)

    def action_revoke(self) -> None:
        if item := self.rows.current:
            try:
                self.controller.chat.bench.policy.revoke(item[1])
            except ToolchatError as error:
                self.controller.complain(str(error))
            self._list()
