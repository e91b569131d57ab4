"""Every rule in force, and where it comes from."""

from typing import Literal, NamedTuple

from rich.text import Text
from textual.binding import Binding

from toolchat.core.approval import Rule
from toolchat.core.errors import ToolchatError
from toolchat.engine.conversation import Conversation
from toolchat.ui.render.block import Block
from toolchat.ui.render.line import align_ends, make_line
from toolchat.ui.render.text_blocks import section_blocks
from toolchat.ui.screens.browser import Browser
from toolchat.ui.tasks import TaskRunner
from toolchat.ui.theme import BAD, GOOD, MUTED
from toolchat.ui.widgets.key_hint import KeyHint, bind_hints


class _ListedRule(NamedTuple):
    kind: Literal["allow", "deny"]
    rule: Rule


class RuleBrowser(Browser[_ListedRule, None]):
    HINTS = (KeyHint("delete", "revoke", "screen.revoke"),)
    BINDINGS = [*bind_hints(*HINTS), Binding("backspace", "revoke", show=False, priority=True)]

    def __init__(self, conversation: Conversation, tasks: TaskRunner) -> None:
        super().__init__(tasks)
        self._conversation = conversation

    def on_mount(self) -> None:
        self.show_heading("Rules", "deny wins")
        self.tasks.start_action(self._list_rules)

    async def _list_rules(self) -> None:
        try:
            rules = await self._conversation.read_rules()
        except ToolchatError as error:
            self.rows.show([], str(error))
            return
        listed = [_ListedRule("deny", rule) for rule in rules.deny]
        listed += [_ListedRule("allow", rule) for rule in rules.allow]
        empty_text = "No rules. Ctrl+S in an approval dialog grants one."
        self.rows.show(listed, empty_text, self.rows.cursor)

    def draw_row(self, item: _ListedRule, width: int) -> Text:
        colour = BAD if item.kind == "deny" else GOOD
        left = make_line((f"{item.kind:<7}", colour), str(item.rule))
        return align_ends(left, make_line((item.rule.source, MUTED)), width)

    def describe(self, item: _ListedRule) -> list[Block]:
        return [
            *section_blocks(item.kind.capitalize(), str(item.rule)),
            *section_blocks("Source", item.rule.source),
        ]

    def action_revoke(self) -> None:
        self.start_on_current(self._revoke)

    async def _revoke(self, item: _ListedRule) -> None:
        try:
            await self._conversation.revoke(item.rule)
        finally:
            await self._list_rules()
