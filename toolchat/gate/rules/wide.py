"""The wider grants that the dialog offers, for the calls that come many times in a session."""

import glob

from toolchat.core.approval import Verdict, WideGrant
from toolchat.core.toolset import ValidatedCall
from toolchat.gate.rules.shell import parse_script

_EDIT_TOOLS = ("fs.edit", "fs.write")
_ALL_EDITS = WideGrant(
    summary="all edits",
    rules=tuple(f"{tool}(**)" for tool in _EDIT_TOOLS),
    exceptions="secrets, protected files or deletes",
)

# These look at a project or check it. An interpreter, or a program that is for changing things,
# is not among them: with any arguments, it would be every command.
_ROUTINE_COMMANDS = (
    *("cat", "grep", "head", "ls", "tail", "wc"),
    *("git blame", "git diff", "git log", "git show", "git status"),
    *("mypy", "pytest", "ruff check", "python -m pytest", "python3 -m pytest", "uv run pytest"),
    *("npm test", "pnpm test", "yarn test", "tsc"),
    *("cargo build", "cargo check", "cargo clippy", "cargo test"),
    *("go build", "go test", "go vet"),
)


def suggest_wide_grant(
    call: ValidatedCall,
    verdict: Verdict,
    *,
    is_sandboxed: bool,
) -> WideGrant | None:
    """Offer a wide grant only where it would have let this very call run."""
    if verdict.sensitive or not verdict.suggested_rules:
        return None
    if call.spec.name in _EDIT_TOOLS:
        return _ALL_EDITS
    # Outside the sandbox, even `cat` with any arguments reaches every secret of the account.
    if call.spec.name == "shell.run" and is_sandboxed:
        return _allow_any_arguments(call)
    return None


def _allow_any_arguments(call: ValidatedCall) -> WideGrant | None:
    commands = [each for text in call.resources.commands for each in parse_script(text).commands]
    starts = [_find_routine_start(command) for command in commands]
    if not any(starts):
        return None

    patterns = []
    for command, start in zip(commands, starts, strict=True):
        if start is None:
            patterns.append(glob.escape(command))
        else:  # With no space before its star, the rule for ls would allow lsof.
            patterns += [start, f"{start} *"]
    rules = tuple(dict.fromkeys(f"{call.spec.name}({pattern})" for pattern in patterns))
    return WideGrant("any arguments", rules, exceptions="redirects or substitutions")


def _find_routine_start(command: str) -> str | None:
    for start in _ROUTINE_COMMANDS:
        if f"{command} ".startswith(f"{start} "):
            return start
    return None
