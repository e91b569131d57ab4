"""Ranks tools against a query, with SQLite's BM25."""

import re
import sqlite3
from contextlib import closing

from toolchat.specs import ToolSpec

_WEIGHTS = "8, 3, 1, 1"  # Name, description, parameters, the namespace's description.


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text))


def search_tools(query: str, tools: list[ToolSpec], namespaces: dict[str, str], most: int) -> list[ToolSpec]:
    words = _words(query)[:64]
    if not words:
        return []
    rows = (
        (
            position,
            " ".join(_words(spec.name)),
            spec.full_description,
            " ".join(_words(" ".join(spec.parameters.get("properties", {})))),
            namespaces.get(spec.namespace, ""),
        )
        for position, spec in enumerate(tools)
    )
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE tools USING fts5(a, b, c, d, tokenize='porter unicode61')")
        index.executemany("INSERT INTO tools (rowid, a, b, c, d) VALUES (?, ?, ?, ?, ?)", rows)
        ranked = index.execute(
            f"SELECT rowid FROM tools WHERE tools MATCH ? ORDER BY bm25(tools, {_WEIGHTS}), rowid LIMIT ?",
            (" OR ".join(f'"{word}"' for word in words), most),
        )
        return [tools[position] for (position,) in ranked]
