"""Asks the user for the values that MCP servers' entries lack, and keeps them in memory."""

from collections.abc import Mapping
from dataclasses import dataclass

from toolchat.config.mcp.entry import Origin
from toolchat.config.mcp.placeholders import Need
from toolchat.core.forms import Form
from toolchat.core.tools import Json
from toolchat.toolsets.forms import Forms


@dataclass(frozen=True)
class Question:
    """What one server's entry lacks, which may be nothing."""

    server: str
    origin: Origin
    missing: list[Need]
    supplied: list[Need]


class Answers:
    """An answer serves all the entries of its file, and none of another. Threads may read it."""

    def __init__(self, forms: Forms) -> None:
        self._forms = forms
        self._given: dict[str, dict[str, str]] = {}
        self._declined: set[tuple[str, Need]] = set()

    @property
    def can_ask(self) -> bool:
        return self._forms.filler is not None

    def given_for(self, origin: Origin) -> Mapping[str, str]:
        return self._given.get(origin.label, {})

    def is_open(self, question: Question) -> bool:
        """Without a value that was declined, the server cannot start, so the rest is moot."""
        label = question.origin.label
        if any((label, need) in self._declined for need in question.missing):
            return False
        return any(
            need.variable not in self.given_for(question.origin) for need in question.missing
        )

    async def ask(self, question: Question) -> None:
        label = question.origin.label
        answer = await self._forms.ask(_write_form(question))
        if answer is None or answer.action != "accept":
            self._declined.update((label, need) for need in question.missing)
            return
        variables = [need.variable for need in question.missing]
        values = {name: str(answer.values.get(name, "")) for name in variables}
        self._given[label] = {**self.given_for(question.origin), **values}

    def forget(self, question: Question) -> None:
        """Have it asked again, as after a mistyped key."""
        label = question.origin.label
        self._declined.difference_update((label, need) for need in question.missing)
        used = {need.variable for need in question.supplied}
        given = self.given_for(question.origin)
        self._given[label] = {name: value for name, value in given.items() if name not in used}


def _write_form(question: Question) -> Form:
    needs = question.missing
    return Form(
        server=question.server,
        message=(
            f"Its entry in {question.origin.label} lacks a value. "
            "What you give is kept only until toolchat ends. A field may be left empty."
        ),
        schema={
            "type": "object",
            "properties": {need.variable: _describe_field(need) for need in needs},
        },
        secret_fields=frozenset(need.variable for need in needs if need.is_secret),
        is_from_server=False,
    )


def _describe_field(need: Need) -> Json:
    field: Json = {"type": "string", "title": need.variable}
    if need.input is None:
        return field
    field["title"] = need.input.description or need.input.id
    field["description"] = f"Setting {need.variable} saves this question."
    options = need.input.options
    if options:
        field["enum"] = options
    if need.input.default is not None and (not options or need.input.default in options):
        field["default"] = need.input.default
    return field
