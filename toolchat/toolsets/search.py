"""Ranks tools against a query, with SQLite's BM25."""

import re
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing

from toolchat.core.tools import ToolSpec

MAX_QUERY_WORDS = 64

_CREATE = """
    CREATE VIRTUAL TABLE tools
    USING fts5(name, description, parameters, namespace, tokenize='porter unicode61')
"""
_INSERT = """
    INSERT INTO tools (rowid, name, description, parameters, namespace) VALUES (?, ?, ?, ?, ?)
"""
# The numbers weigh the columns, in their order.
_SELECT = """
    SELECT rowid FROM tools WHERE tools MATCH ? ORDER BY bm25(tools, 8, 3, 1, 1), rowid LIMIT ?
"""


def search_tools(
    query: str,
    tools: Sequence[ToolSpec],
    namespace_descriptions: Mapping[str, str],
    limit: int,
) -> list[ToolSpec]:
    """Return the tools that match any word of the query, the best first."""
    words = _split_words(query)[:MAX_QUERY_WORDS]
    if not words:
        return []
    # The quotes keep a word such as NOT from being read as an operator.
    any_word = " OR ".join(f'"{word}"' for word in words)

    with closing(sqlite3.connect(":memory:")) as index:
        index.execute(_CREATE)
        for position, spec in enumerate(tools):
            parameter_names = " ".join(spec.parameters.get("properties", {}))
            row = (
                position,
                " ".join(_split_words(spec.name)),
                spec.full_description,
                " ".join(_split_words(parameter_names)),
                namespace_descriptions.get(spec.namespace, ""),
            )
            index.execute(_INSERT, row)
        ranked = index.execute(_SELECT, (any_word, limit))
        return [tools[position] for (position,) in ranked]


def _split_words(text: str) -> list[str]:
    """Split text into words, also within snake_case and camelCase."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    return re.findall(r"[^\W_]+", spaced)
