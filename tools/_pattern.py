"""Finds the lines that match a Python regular expression, in bounded time.

RE2 takes linear time, but has no lookarounds or backreferences, and its classes and word
boundaries know only ASCII. So Python parses the pattern, and it is written out again for RE2,
with what RE2 cannot say replaced by something that matches more. In that case alone, each line
that RE2 finds is confirmed by a backtracking engine under a time limit.
"""

import re
from collections.abc import Iterator
from re import _parser  # type: ignore[attr-defined]
from typing import Any

import re2
import regex

from toolchat import ToolError

MAX_PATTERN_CHARS = 10_000
MAX_SECONDS_A_LINE = 1

# The backtracking engine unrolls repeats, at some hundred bytes a step.
_MAX_STEPS = 50_000
# RE2 slows down with its counts, and refuses large ones.
_MAX_RE2_COUNT = 100
_ANYTHING = "(?:.*)"
_CLASSES = {"DIGIT": r"\p{Nd}", "SPACE": r"\t-\r\x1c-\x1f\x85\pZ", "WORD": r"\pL\pN_"}
_ANCHORS = {"AT_BEGINNING": "^", "AT_BEGINNING_STRING": "^", "AT_END": "$", "AT_END_STRING": "$"}


class LinePattern:
    def __init__(self, pattern: str) -> None:
        """Compile a pattern, or raise a ToolError that says what is wrong with it."""
        if len(pattern) > MAX_PATTERN_CHARS:
            raise ToolError(f"the pattern is over {MAX_PATTERN_CHARS:,} characters")
        options = re2.Options()
        options.log_errors = False
        options.never_nl = True
        translator = _Translator()
        self._confirmer = None
        try:
            tree = _parser.parse(pattern)
            if any(node == (_parser.LITERAL, ord("\n")) for node in tree[:-1]):
                raise ToolError("a match cannot span lines; use $ for the end of a line")
            translated = translator.translate(tree, tree.state.flags)
            self._finder = re2.compile(f"(?m){translated}", options)
            if not translator.is_exact:
                self._confirmer = regex.compile(pattern, cache_pattern=False)
        except (re.error, regex.error, ValueError) as error:
            raise ToolError(f"the pattern is not a regular expression: {error}") from None
        except (re2.error, RecursionError, OverflowError):
            raise ToolError("the pattern is too large; use fewer or smaller repeats") from None

    def find_candidates(self, block: bytes) -> Iterator[tuple[int, int, int]]:
        """Yield the start, first match and end of each line that may match, as offsets."""
        position = 0
        while position < len(block):
            found = self._finder.search(block, position)
            if found is None:
                return
            at = found.start()
            start = block.rfind(b"\n", 0, at) + 1
            if start == len(block):  # No line follows the last line ending.
                return
            end = block.find(b"\n", at)
            if end == -1:
                end = len(block)
            yield start, at, end
            position = end + 1

    def confirm(self, line: str, column: int) -> int | None:
        """Return the column at which a candidate really matches. This can raise TimeoutError."""
        if self._confirmer is None:
            return column
        found = self._confirmer.search(line, timeout=MAX_SECONDS_A_LINE, concurrent=True)
        if found is None:
            return None
        return found.start()


class _Translator:
    """Writes Python's parse tree as RE2 that matches the same lines, or more if not `is_exact`."""

    def __init__(self) -> None:
        self.is_exact = True
        self._steps = 0
        self._counted_repeats = 0

    def translate(self, nodes: Any, flags: int) -> str:
        if flags & re.ASCII:  # RE2 folds letter case outside ASCII too.
            self.is_exact = False
        parts = []
        for operator, value in nodes:
            self._add_steps(1)
            parts.append(self._translate_node(str(operator), value, flags))
        if flags & re.IGNORECASE:
            return f"(?i:{''.join(parts)})"
        return f"(?-i:{''.join(parts)})"

    def _translate_node(self, operator: str, value: Any, flags: int) -> str:
        match operator:
            case "LITERAL" if value == ord("\n"):  # All that a line has of it is its end.
                return "$"
            case "LITERAL":
                return _character(value)
            case "NOT_LITERAL":
                return f"[^{_character(value)}]"
            case "ANY":
                return "."
            case "IN" if flags & re.ASCII:
                return self._loosen(".")
            case "IN":
                return self._translate_class(value)
            case "AT":
                return _ANCHORS.get(str(value)) or self._loosen("")
            case "BRANCH":
                return f"(?:{'|'.join(self.translate(branch, flags) for branch in value[1])})"
            case "SUBPATTERN":
                _group, added, removed, nodes = value
                return self.translate(nodes, (flags | added) & ~removed)
            case "MAX_REPEAT" | "MIN_REPEAT":
                return self._translate_repeat(value, flags)
            case "POSSESSIVE_REPEAT":
                return self._loosen(self._translate_repeat(value, flags))
            case "ATOMIC_GROUP":
                return self._loosen(self.translate(value, flags))
            case "ASSERT" | "ASSERT_NOT":
                self.translate(value[1], flags)  # Its steps count all the same.
                return self._loosen("")
            case "GROUPREF_EXISTS":
                _group, if_set, if_unset = value
                either = f"{self.translate(if_set, flags)}|{self.translate(if_unset or [], flags)}"
                return self._loosen(f"(?:{either})")
            case _:
                return self._loosen(_ANYTHING)

    def _translate_repeat(self, repeat: tuple[int, int, Any], flags: int) -> str:
        least, most, nodes = repeat
        steps_before = self._steps
        repeats_before = self._counted_repeats
        body = self.translate(nodes, flags)
        self._add_steps((self._steps - steps_before) * least)
        is_counted = least > 1 or 1 < most < _parser.MAXREPEAT
        if is_counted and self._counted_repeats > repeats_before:  # RE2 multiplies the counts.
            return self._loosen(f"{body}{{{min(least, 1)},}}")
        self._counted_repeats += is_counted
        if most <= _MAX_RE2_COUNT:
            return f"{body}{{{least},{most}}}"
        if most == _parser.MAXREPEAT and least <= _MAX_RE2_COUNT:
            return f"{body}{{{least},}}"
        return self._loosen(f"{body}{{{min(least, _MAX_RE2_COUNT)},}}")

    def _translate_class(self, items: list[tuple[Any, Any]]) -> str:
        is_negated = False
        members = ""
        complements = []
        for operator, value in items:
            match str(operator):
                case "NEGATE":
                    is_negated = True
                case "LITERAL":
                    members += _character(value)
                case "RANGE":
                    members += f"{_character(value[0])}-{_character(value[1])}"
                case _:
                    category = _CLASSES[str(value).rpartition("_")[2]]
                    if "_NOT_" in str(value):
                        complements.append(f"[^{category}]")
                    else:
                        members += category
        if is_negated and complements:  # RE2 cannot subtract one class from another.
            return self._loosen(".")
        if is_negated:
            return f"[^{members}]"
        if members:
            complements.append(f"[{members}]")
        return f"(?:{'|'.join(complements)})"

    def _loosen(self, wider: str) -> str:
        self.is_exact = False
        return wider

    def _add_steps(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MAX_STEPS:
            raise OverflowError


def _character(code: int) -> str:
    return rf"\x{{{code:x}}}"
