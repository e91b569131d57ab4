"""Keeps a long session within the model's context. It needs no model call, and nothing leaves the store."""

from toolchat import events as ev
from toolchat.history import Entry, History, Message, Round
from toolchat.text import counted, estimate_tokens

FULL = 0.85
ROOMY = 0.6
"""Trimming breaks the prompt cache, so it goes well below the limit and is then left alone for a while."""
_MEDIA_TOKENS = 1000
_ENVELOPE_TOKENS = 10


def entry_tokens(entry: Entry) -> int:
    if isinstance(entry, Message):
        return estimate_tokens(entry.text) + _ENVELOPE_TOKENS
    texts = [entry.reply.text, *(call.arguments for call in entry.reply.calls)]
    texts += [result.shown for result in entry.results.values()]
    media = sum(len(result.media) for result in entry.results.values())
    return sum(estimate_tokens(text) + _ENVELOPE_TOKENS for text in texts) + media * _MEDIA_TOKENS


def trim(history: History, excess: float) -> tuple[ev.ContextTrimmed, str] | None:
    """Shed about `excess` tokens: the oldest results, then the oldest turns, and last the newest results."""
    entries, before = history.entries, history.trimmed
    dropped, shortened = before.dropped_entries, max(before.dropped_entries, before.shortened_entries)
    turns = results = 0

    def shorten_until(end: int) -> None:
        nonlocal shortened, excess, results
        while excess > 0 and shortened < end:
            entry = entries[shortened]
            if isinstance(entry, Round) and (saved := entry_tokens(entry) - entry_tokens(entry.shortened())) > 0:
                excess, results = excess - saved, results + len(entry.results)
            shortened += 1

    shorten_until(len(entries) - 1)
    starts = [at for at in range(dropped + 1, len(entries)) if isinstance(entries[at], Message)]
    for start in starts:
        if excess <= 0:
            break
        excess -= sum(entry_tokens(e.shortened() if isinstance(e, Round) else e) for e in entries[dropped:start])
        dropped, turns = start, turns + 1
    shorten_until(len(entries))
    if not (turns or results):
        return None
    done = [f"shortened {counted(results, 'old result')}"] if results else []
    done += [f"left out the oldest {counted(turns, 'turn')}"] if turns else []
    notice = f"To fit the context, toolchat {' and '.join(done)}. The saved session keeps everything."
    return ev.ContextTrimmed(dropped, shortened), notice
