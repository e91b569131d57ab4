"""Tells a file's language from its name."""

from functools import cache
from pathlib import PurePosixPath


def language_of(path: str) -> str:
    """Return a name that `highlight` knows, or an empty one."""
    file = PurePosixPath(path)
    if not file.name:
        return ""
    languages = _languages_by_pattern()
    return languages.get(file.name) or languages.get(f"*{file.suffix.lower()}", "")


@cache
def _languages_by_pattern() -> dict[str, str]:
    # Pygments' own lookup scans every installed package for plugins, which takes a frame or two.
    from pygments.lexers import get_all_lexers

    languages: dict[str, str] = {}
    for _title, aliases, patterns, _media_types in get_all_lexers(plugins=False):
        for pattern in patterns:
            # Of several languages that claim `*.sql`, the one that is called so wins.
            is_namesake = pattern.removeprefix("*.") in aliases
            if aliases and (is_namesake or pattern not in languages):
                languages[pattern] = aliases[0]
    return languages
