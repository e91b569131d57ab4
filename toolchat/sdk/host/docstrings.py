"""Reads a callable's docstring, in the style of Google, NumPy, Sphinx or Epydoc."""

import inspect
import re
from dataclasses import dataclass
from functools import partial
from types import FunctionType

import docstring_parser

from toolchat.sdk.host.layers import list_layers
from toolchat.sdk.marking import Marked

_KEYWORD_HEADING = re.compile(r"^Keyword (Args|Arguments):", re.MULTILINE)
# An undocumented `__call__` or `__init__` gets these words from Python.
_INHERITED = (type.__call__.__doc__, object.__init__.__doc__)


@dataclass(frozen=True)
class Docstring:
    description: str
    parameters: dict[str, str]
    returns: str


def find_docstring(function: object) -> str:
    """Take the outermost one that is about the work. A partial's is about partials."""
    layers = list_layers(function)
    for layer, inner in zip(layers, [*layers[1:], None], strict=True):
        is_copied = isinstance(layer, Marked) and layer.__doc__ == inner.__doc__
        if is_copied or layer.__doc__ == partial.__doc__:
            continue
        is_instance = getattr(inner, "__name__", "") == "__call__" and not inspect.isroutine(layer)
        if is_instance and type(inner) is FunctionType and inner.__doc__:
            continue
        text = inspect.getdoc(layer)
        if text and text not in _INHERITED:
            return text
    return ""


def parse_docstring(text: str) -> Docstring:
    # The parser does not know this heading, and would drop what is under it.
    parsed = docstring_parser.parse(_KEYWORD_HEADING.sub("Params:", text))
    parameters: dict[str, str] = {}
    for documented in parsed.params:
        for name in documented.arg_name.split(","):
            if documented.description:
                parameters.setdefault(name.strip(" *\\"), " ".join(documented.description.split()))
    return Docstring((parsed.description or "").strip(), parameters, _describe_result(parsed))


def _describe_result(docstring: docstring_parser.Docstring) -> str:
    if docstring.returns is None:
        return ""
    # The parser takes whatever precedes a colon for a type, so put it back.
    parts = filter(None, [docstring.returns.type_name, docstring.returns.description])
    return " ".join(": ".join(parts).split())
