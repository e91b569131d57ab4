"""Finds the schema of an object's property, which may depend on a pattern of its key."""

import time

from toolchat.core.tools import Json


class KeyMatcher:
    """Matches the keys of one call. All its matches share one time limit."""

    def __init__(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds
        self._matches: dict[tuple[str, str], bool | None] = {}

    def find_property_schema(self, schema: Json, key: str) -> object:
        """Return all that holds for the value under a key, or raise TimeoutError."""
        parts = []
        if key in schema.get("properties", ()):
            parts.append(schema["properties"][key])
        for pattern, child in schema.get("patternProperties", {}).items():
            is_match = self._match(pattern, key)
            if is_match is None:  # Only the server can tell, so any value may be right.
                parts.append(True)
            elif is_match:
                parts.append(child)

        if not parts:
            return schema.get("additionalProperties", True)
        if len(parts) == 1:
            return parts[0]
        return {"allOf": parts}

    def _match(self, pattern: str, key: str) -> bool | None:
        # Few schemas have such patterns, so most sessions need not load their engine.
        from toolchat.dialects.schemas import patterns

        if (pattern, key) not in self._matches:
            self._matches[pattern, key] = patterns.search(pattern, key, self._deadline)
        return self._matches[pattern, key]
