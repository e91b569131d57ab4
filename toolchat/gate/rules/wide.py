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

# No argument makes one of these change a file or run a program.
_READING_COMMANDS = ("cat", "grep", "head", "ls", "tail", "wc", "git status")

# These are for looking at a project or checking it, but each can do more: `git diff --output`
# overwrites a file, `pytest --basetemp` empties a folder, and `go test -exec` runs anything.
_CHECKING_COMMANDS = (
    *("git blame", "git diff", "git log", "git show"),
    *("mypy", "pytest", "ruff check", "python -m pytest", "python3 -m pytest", "uv run pytest"),
    *("npm test", "pnpm test", "yarn test", "tsc"),
    *("cargo build", "cargo check", "cargo clippy", "cargo test"),
    *("go build", "go test", "go vet"),
)
_CHECKING_WARNING = "some arguments destroy files, with no undo"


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
    can_destroy = any(start in _CHECKING_COMMANDS for start in starts)
    return WideGrant(
        summary="any arguments",
        rules=rules,
        exceptions="redirects or substitutions",
        warning=_CHECKING_WARNING if can_destroy else "",
    )


def _find_routine_start(command: str) -> str | None:
    for start in (*_READING_COMMANDS, *_CHECKING_COMMANDS):
        if f"{command} ".startswith(f"{start} "):
            return start
    return None
