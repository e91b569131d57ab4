"""Every rule in force, and where it comes from."""

from typing import Literal, NamedTuple

from rich.text import Text

from toolchat.core.approval import Rule
from toolchat.core.errors import ToolchatError
from toolchat.engine.conversation import Conversation
from toolchat.ui.render.block import Block
from toolchat.ui.render.line import align_ends, make_line
from toolchat.ui.render.text_blocks import section_blocks, wrapped_blocks
from toolchat.ui.screens.browser import PAGE_KEYS, SCROLL, SEARCH_LINE_HINTS, Browser
from toolchat.ui.screens.keyed import BACK
from toolchat.ui.tasks import TaskRunner
from toolchat.ui.theme import BAD, GOOD, MUTED
from toolchat.ui.widgets.key_hint import KeyHint, bind_also, bind_hints

_REVOKE = KeyHint("del", "revoke", "screen.revoke", "revoke a rule that was granted in a dialog")
_COPY = KeyHint("y", "copy", "screen.copy", "copy the rule")

_HOW_TO_ADD = (
    "When a call waits for your approval, F6 grants a rule for calls like it.\n\n"
    "Or start toolchat with one, such as --allow 'fs.write(docs/**)' or --deny 'shell.*'."
)


class _ListedRule(NamedTuple):
    kind: Literal["allow", "deny"]
    rule: Rule


class RuleBrowser(Browser[_ListedRule, None]):
    KEYS = (_REVOKE, _COPY, SCROLL, *PAGE_KEYS, BACK)
    BINDINGS = [*bind_hints(_REVOKE, _COPY), *bind_also(_REVOKE, "backspace")]

    def __init__(self, conversation: Conversation, tasks: TaskRunner) -> None:
        super().__init__(tasks)
        self._conversation = conversation
        self._lapsed: dict[Rule, dict[str, str]] = {}

    def on_mount(self) -> None:
        self.show_heading("Rules", "deny wins")
        self.tasks.start_action(self._list_rules)

    async def _list_rules(self) -> None:
        try:
            rules = await self._conversation.read_rules()
            self._lapsed = await self._conversation.find_lapsed_grants()
        except ToolchatError as error:
            self.rows.show([], str(error))
            return
        listed = [_ListedRule("deny", rule) for rule in rules.deny]
        listed += [_ListedRule("allow", rule) for rule in rules.allow]
        self.rows.show(listed, "No rules.", self.rows.cursor)

    def show_detail(self) -> None:
        if self.rows.current is None:
            self.detail.show_page(wrapped_blocks(_HOW_TO_ADD, MUTED))
        else:
            super().show_detail()

    def draw_row(self, item: _ListedRule, width: int) -> Text:
        colour = BAD if item.kind == "deny" else GOOD
        lapse = " · lapsed" if item.rule in self._lapsed else ""
        left = make_line((f"{item.kind:<7}", colour), str(item.rule), (lapse, MUTED))
        return align_ends(left, make_line((item.rule.source, MUTED)), width)

    def describe(self, item: _ListedRule) -> list[Block]:
        blocks = section_blocks(item.kind.capitalize(), str(item.rule))
        blocks += section_blocks("Source", item.rule.source)
        if not item.rule.source.is_grant:
            blocks += wrapped_blocks("It can be removed only at its source.", MUTED)
        elif item.rule in self._lapsed:
            changes = (f"{tool}: {change}" for tool, change in self._lapsed[item.rule].items())
            blocks += section_blocks("It does not cover", "\n".join(changes))
        return blocks

    def list_hints(self) -> list[KeyHint]:
        item = self.rows.current
        if item is None:
            return [BACK]
        if self.detail.is_typing:
            return [*SEARCH_LINE_HINTS]
        revoke = [_REVOKE] if item.rule.source.is_grant else []
        return [*revoke, _COPY, *self.page_hints, BACK]

    def action_copy(self) -> None:
        if self.rows.current is not None:
            self.app.copy_to_clipboard(str(self.rows.current.rule))

    def action_revoke(self) -> None:
        self.start_on_current(self._revoke)

    async def _revoke(self, item: _ListedRule) -> None:
        try:
            await self._conversation.revoke(item.rule)
        finally:
            await self._list_rules()
