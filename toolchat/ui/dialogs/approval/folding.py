"""Finds the arguments that a diff stands for, so that the dialog need not show them twice."""

from toolchat.core.approval import ApprovalRequest

# These shipped tools make their diff with the code that makes their change.
_TEXTS_OF_SHIPPED_TOOLS = {"fs.edit": ("old", "new"), "fs.write": ("content",)}

# A shorter text on one line could be in a diff by chance, and takes only a row to show.
MIN_FOLDED_CHARS = 60


def list_folded_texts(request: ApprovalRequest) -> list[str]:
    """Name the texts to leave out. Of a plugin's, only those that its diff holds whole."""
    preview = request.preview
    if preview is None or preview.language != "diff" or not preview.text:
        return []
    call = request.call
    if call.spec.name in _TEXTS_OF_SHIPPED_TOOLS:
        return [name for name in _TEXTS_OF_SHIPPED_TOOLS[call.spec.name] if name in call.values]

    sides = [_read_side(preview.text, sign) for sign in "-+"]
    folded = []
    for name, value in call.values.items():
        if _is_long_text(value) and any(value in side for side in sides):
            folded.append(name)
    return folded


def list_unset_flags(request: ApprovalRequest) -> list[str]:
    """Name the flags of a shipped tool that are off, which its diff shows well enough."""
    if request.call.spec.name not in _TEXTS_OF_SHIPPED_TOOLS:
        return []
    return [name for name, value in request.call.values.items() if value is False]


def _is_long_text(value: object) -> bool:
    if not isinstance(value, str):
        return False
    return len(value) >= MIN_FOLDED_CHARS or "\n" in value.strip()


def _read_side(diff: str, sign: str) -> str:
    """Return the text before a change, or after it. A hunk's header keeps the hunks apart."""
    lines = []
    for line in diff.split("\n"):
        if line.startswith((sign, " ")):
            lines.append(f"{line[1:]}\n")
        elif line.startswith("@@"):
            lines.append(f"{line}\n")
    return "".join(lines)
