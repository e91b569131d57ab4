"""Shortens text. The host needs this too, so it is here and not in `util`."""

# `one_line` reads no more than this many times its limit, so that huge text costs no more time.
_LOOKAHEAD = 4


def one_line(text: str, limit: int) -> str:
    """Collapse the text's whitespace, and cut it to `limit` characters with an ellipsis."""
    start = text[: limit * _LOOKAHEAD]
    line = " ".join(start.split())
    if len(line) <= limit and len(start) == len(text):
        return line
    return line[: limit - 1] + "…"


def head_and_tail(text: str, limit: int, advice: str = "") -> str:
    """Cut the text to `limit` characters, with a note that ends in `advice` for its middle."""
    if len(text) <= limit:
        return text

    def note(cut_chars: int) -> str:
        return f"\n[{cut_chars:,} of {len(text):,} characters cut{advice}]\n"

    kept_chars = limit - len(note(len(text)))
    if kept_chars < 2:
        if advice:
            return head_and_tail(text, limit)
        return text[: limit - 1] + "…"

    tail_chars = kept_chars // 3
    head = text[: kept_chars - tail_chars]
    tail = text[len(text) - tail_chars :]
    return head + note(len(text) - kept_chars) + tail
