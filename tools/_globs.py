"""Patterns as `.gitignore` has them, matched by RE2 so that none can take long."""

import re
from collections.abc import Sequence


class Globs:
    """The lines of one file. As in git, a line that is no pattern matches nothing."""

    def __init__(self, lines: Sequence[str]) -> None:
        # These are imported late, since every start loads this plugin.
        import re2
        from pathspec import GitIgnoreSpec

        def compile_lines(some_lines: Sequence[str]) -> GitIgnoreSpec | None:
            try:
                return GitIgnoreSpec.from_lines(some_lines, backend="re2")
            except (ValueError, re.error, re2.error):
                return None

        self._spec = compile_lines(lines)
        if self._spec is None:
            valid = [line for line in lines if compile_lines([line]) is not None]
            self._spec = compile_lines(valid)

    def check(self, name: str) -> bool | None:
        """Return True for a match, False for a match of a `!` line, and otherwise None."""
        if self._spec is None:
            return None
        # RE2 refuses a name that is not UTF-8.
        return self._spec.check_file(name.encode(errors="replace").decode()).include
