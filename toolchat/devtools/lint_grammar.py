"""Grammars that OpenAI refuses, or that tend to fail there although they compile here."""

import re
from collections.abc import Iterator

_TOKEN = re.compile(r'//[^\n]*|#[^\n]*|"(?:\\.|[^"\\])*"|/(?P<regex>(?:\\.|[^/\\])+)/[imslux]*', re.DOTALL)
_LITERAL_PARTS = re.compile(r"\\.|\[\^?\]?(?:\\.|[^]\\])*\]", re.DOTALL)
_OPEN_ENDED = re.compile(r"(?:\.|\[\^(?:\\.|[^]\\])*\]|\[\\s\\S\])[*+]")
_DEFINITION = re.compile(r"^[ \t]*[?!]?(\w+)(?:\.-?\d+)?[ \t]*:(.*(?:\n\s*\|.*)*)", re.MULTILINE)
_STRUCTURE = [
    (r"^\s*[?!]?\w+\.-?\d+\s*:", "priority", "it sets a priority", "make the terminals distinct instead"),
    (r"^\s*[?!]?\w+\{[^}]*\}\s*:", "template", "it uses a template", "write the rule out"),
    (r"^\s*%declare", "declare", "it uses %declare", "define the terminal"),
    (r"^\s*%import\s+(?!\s|common\b)", "import", "it imports from outside common", "copy the rules in"),
]


def grammar_faults(syntax: str, definition: str) -> Iterator[tuple[str, str, str]]:
    faults = _regex_faults(definition) if syntax == "regex" else _lark_faults(definition)
    for check, problem, fix in dict.fromkeys(faults):
        yield f"grammar-{check}", f"its grammar: {problem}", fix


def _regex_faults(pattern: str) -> Iterator[tuple[str, str, str]]:
    operators = _LITERAL_PARTS.sub("x", pattern)
    if re.search(r"\(\?<?[=!]", operators):
        yield ("lookaround", "OpenAI refuses lookarounds", "spell out what may come, or check it in the function")
    if re.search(r"[*+?}]\?", operators):
        yield ("lazy", "OpenAI refuses lazy quantifiers", "use a class that excludes the terminator, such as [^b]*b")
    if "\n" in pattern:
        yield "multi-line", "a regex spans lines", r"write it on one line, with \n for a line break"


def _lark_faults(grammar: str) -> Iterator[tuple[str, str, str]]:
    regexes: list[str] = []

    def placeholder(token: re.Match[str]) -> str:
        if token["regex"]:
            regexes.append(token["regex"])
            return " FREE " if _OPEN_ENDED.fullmatch(token["regex"]) else f" REGEX{len(regexes) - 1} "
        return " LITERAL " if token[0].startswith('"') else ""

    skeleton = _TOKEN.sub(placeholder, grammar)
    for pattern in regexes:
        yield from _regex_faults(pattern)
    for pattern, check, problem, fix in _STRUCTURE:
        if re.search(pattern, skeleton, re.MULTILINE):
            yield check, f"{problem}, which OpenAI refuses", fix
    bodies = dict(_DEFINITION.findall(skeleton))

    def is_unbounded(body: str) -> bool:
        inner = (regexes[int(number)] for number in re.findall(r"REGEX(\d+)", body))
        repeats = any(re.search(r"[*+]|,\}", _LITERAL_PARTS.sub("x", pattern)) for pattern in inner)
        return repeats or bool(re.search(r"[*+]|\b(FREE|WS|WS_INLINE)\b", body))

    for ignored in re.findall(r"^\s*%ignore(.*)", skeleton, re.MULTILINE):
        if is_unbounded(bodies.get(ignored.strip(), ignored)):
            yield ("ignore", "%ignore is open-ended, so the model may pad forever", "put bounded spaces in the rules")
    free = {"FREE", *(name for name, body in bodies.items() if body.strip() == "FREE")}
    for name, body in bodies.items():
        sequences = (re.findall(r"\w+", branch) for branch in body.split("|"))
        if name.islower() and any(free.intersection(symbols[:-1]) for symbols in sequences):
            yield ("split-text", f"{name} splits free text over terminals", "match the whole span with one terminal")
