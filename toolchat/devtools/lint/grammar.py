"""Finds what OpenAI refuses in a grammar, or what tends to fail there although it compiles here."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from toolchat.devtools.lint.findings import Fault
from toolchat.sdk.api import Grammar

# These patterns are for the text of a regex.
_ESCAPE_OR_CLASS = re.compile(r"\\.|\[\^?\]?(?:\\.|[^]\\])*\]", re.DOTALL)
_LOOKAROUND = re.compile(r"\(\?<?[=!]")
_LAZY_QUANTIFIER = re.compile(r"[*+?}]\?")
_UNBOUNDED_QUANTIFIER = re.compile(r"[*+]|,\}")
_FREE_TEXT = re.compile(r"(?:\.|\[\^(?:\\.|[^]\\])*\]|\[\\s\\S\])[*+]")

# This finds the parts of a Lark grammar inside which its own syntax does not hold.
_QUOTED = re.compile(
    r"""
      //[^\n]* | \#[^\n]*                         # A comment
    | (?P<string> "(?:\\.|[^"\\])*" )
    | / (?P<regex> (?:\\.|[^/\\])+ ) / [imslux]*
    """,
    re.DOTALL | re.VERBOSE,
)

# These patterns are for the skeleton of a Lark grammar.
_DEFINITION = re.compile(
    r"""
    ^[ \t]* [?!]? (?P<name>\w+) (?:\.-?\d+)? [ \t]* :
    (?P<body> .* (?:\n\s*\|.*)* )                 # A line that starts with a bar goes on with it.
    """,
    re.MULTILINE | re.VERBOSE,
)
_IGNORE = re.compile(r"^\s*%ignore(.*)", re.MULTILINE)
_UNBOUNDED_SYMBOL = re.compile(r"[*+]|\b(FREE|WS|WS_INLINE)\b")


@dataclass(frozen=True)
class _RefusedFeature:
    pattern: str
    check: str
    problem: str
    fix: str


_REFUSED_FEATURES = [
    _RefusedFeature(
        pattern=r"^\s*[?!]?\w+\.-?\d+\s*:",
        check="priority",
        problem="it sets a priority",
        fix="make the terminals distinct instead",
    ),
    _RefusedFeature(
        pattern=r"^\s*[?!]?\w+\{[^}]*\}\s*:",
        check="template",
        problem="it uses a template",
        fix="write the rule out",
    ),
    _RefusedFeature(
        pattern=r"^\s*%declare",
        check="declare",
        problem="it uses %declare",
        fix="define the terminal",
    ),
    _RefusedFeature(
        pattern=r"^\s*%import\s+(?!\s|common\b)",
        check="import",
        problem="it imports from outside common",
        fix="copy the rules in",
    ),
]


class _Skeleton:
    """A Lark grammar without its comments, and with a word in place of each string and regex.

    A string becomes LITERAL, a regex for free text FREE, and any other regex REGEX and its index.
    Nothing that was quoted can then be mistaken for the grammar's own syntax.
    """

    def __init__(self, grammar: str) -> None:
        self.regexes: list[str] = []
        self.text = _QUOTED.sub(self._replace, grammar)
        self.bodies: dict[str, str] = dict(_DEFINITION.findall(self.text))

    def is_unbounded(self, body: str) -> bool:
        """Tell whether a part of the skeleton can match text of any length."""
        for index in re.findall(r"REGEX(\d+)", body):
            if _UNBOUNDED_QUANTIFIER.search(_blank_literals(self.regexes[int(index)])):
                return True
        return _UNBOUNDED_SYMBOL.search(body) is not None

    def _replace(self, quoted: re.Match[str]) -> str:
        if quoted["string"]:
            return " LITERAL "
        regex = quoted["regex"]
        if regex is None:
            return ""
        self.regexes.append(regex)
        if _FREE_TEXT.fullmatch(regex):
            return " FREE "
        return f" REGEX{len(self.regexes) - 1} "


def find_grammar_faults(grammar: Grammar) -> list[Fault]:
    """Return each fault once, however often it occurs. The grammar does not have to compile."""
    if grammar.syntax == "regex":
        faults = _find_regex_faults(grammar.definition)
    else:
        faults = _find_lark_faults(_Skeleton(grammar.definition))
    return list(dict.fromkeys(faults))


def _find_regex_faults(regex: str) -> Iterator[Fault]:
    operators = _blank_literals(regex)
    if _LOOKAROUND.search(operators):
        yield _make_fault(
            check="lookaround",
            problem="OpenAI refuses lookarounds",
            fix="spell out what may come, or check it in the function",
        )
    if _LAZY_QUANTIFIER.search(operators):
        yield _make_fault(
            check="lazy",
            problem="OpenAI refuses lazy quantifiers",
            fix="use a class that excludes the terminator, such as [^b]*b",
        )
    if "\n" in regex:
        yield _make_fault(
            check="multi-line",
            problem="a regex spans lines",
            fix=r"write it on one line, with \n for a line break",
        )


def _blank_literals(regex: str) -> str:
    """Put a letter in place of each escape and character class, so that only operators are left."""
    return _ESCAPE_OR_CLASS.sub("x", regex)


def _find_lark_faults(skeleton: _Skeleton) -> Iterator[Fault]:
    for regex in skeleton.regexes:
        yield from _find_regex_faults(regex)
    yield from _find_refused_features(skeleton)
    yield from _find_unbounded_ignores(skeleton)
    yield from _find_split_text(skeleton)


def _find_refused_features(skeleton: _Skeleton) -> Iterator[Fault]:
    for feature in _REFUSED_FEATURES:
        if re.search(feature.pattern, skeleton.text, re.MULTILINE):
            yield _make_fault(
                check=feature.check,
                problem=f"{feature.problem}, which OpenAI refuses",
                fix=feature.fix,
            )


def _find_unbounded_ignores(skeleton: _Skeleton) -> Iterator[Fault]:
    for ignored in _IGNORE.findall(skeleton.text):
        # What is ignored is either a terminal's name, or is written out on the spot.
        body = skeleton.bodies.get(ignored.strip(), ignored)
        if skeleton.is_unbounded(body):
            yield _make_fault(
                check="ignore",
                problem="%ignore is open-ended, so the model may pad forever",
                fix="put bounded spaces in the rules",
            )


def _find_split_text(skeleton: _Skeleton) -> Iterator[Fault]:
    """Find the rules in which something follows free text, which a greedy lexer would swallow."""
    free_symbols = {name for name, body in skeleton.bodies.items() if body.strip() == "FREE"}
    free_symbols.add("FREE")

    # A name in upper case is a terminal, which is matched as one piece.
    rules = {name: body for name, body in skeleton.bodies.items() if name.islower()}
    for name, body in rules.items():
        for alternative in body.split("|"):
            symbols = re.findall(r"\w+", alternative)
            if free_symbols.intersection(symbols[:-1]):
                yield _make_fault(
                    check="split-text",
                    problem=f"{name} splits free text over terminals",
                    fix="match the whole span with one terminal",
                )


def _make_fault(*, check: str, problem: str, fix: str) -> Fault:
    return Fault(check=f"grammar-{check}", problem=f"its grammar: {problem}", fix=fix)
