"""The editor of the rules that the dialog offers to grant."""

from collections.abc import Sequence
from functools import partial

from toolchat.core.approval import Grant, GrantScope, Rule, RuleSource
from toolchat.ui.dialogs.editor import Editor, EditorAction


def make_rule_editor(tool: str, rules: Sequence[str]) -> Editor[Grant]:
    return Editor(
        "Rules to grant",
        "\n".join(rules),
        EditorAction("save for this session", partial(_read_grant, RuleSource.SESSION_GRANT)),
        EditorAction("save for this workspace", partial(_read_grant, RuleSource.WORKSPACE_GRANT)),
        explanation=(
            f"One rule a line, with * as a wildcard. {tool} alone allows all its calls. "
            "Nothing is granted until you approve with F6."
        ),
    )


async def _read_grant(scope: GrantScope, text: str) -> Grant:
    lines = [line for line in text.split("\n") if line.strip()]
    return Grant(tuple(str(Rule.parse(line, RuleSource.DIALOG)) for line in lines), scope)
