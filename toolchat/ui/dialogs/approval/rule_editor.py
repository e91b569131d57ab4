"""The editor of the rules that the dialog offers to grant."""

from collections.abc import Sequence
from functools import partial

from toolchat.core.approval import ApprovalRequest, Grant, GrantScope, Rule, RuleSource
from toolchat.ui.dialogs.editor import Editor, EditorAction


def make_rule_editor(request: ApprovalRequest, rules: Sequence[str]) -> Editor[Grant]:
    tool = request.call.spec.name
    read_for_now = partial(_read_grant, RuleSource.SESSION_GRANT)
    read_for_good = partial(_read_grant, RuleSource.WORKSPACE_GRANT)
    if request.is_foreign:
        actions = [EditorAction("save for this tap", read_for_now)]
    else:
        actions = [
            EditorAction("save for this session", read_for_now),
            EditorAction("save for this workspace", read_for_good),
        ]
    return Editor(
        "Rules to grant",
        "\n".join(rules),
        *actions,
        explanation=(
            f"One rule a line, with * as a wildcard. {tool} alone allows all its calls. "
            "Nothing is granted until you approve with F6."
        ),
    )


async def _read_grant(scope: GrantScope, text: str) -> Grant:
    lines = [line for line in text.split("\n") if line.strip()]
    return Grant(tuple(str(Rule.parse(line, RuleSource.DIALOG)) for line in lines), scope)
