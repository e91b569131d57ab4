"""The ways in which a variant can differ from the recorded request."""

from dataclasses import dataclass, field, replace
from itertools import takewhile

from toolchat.config.set_fields import SetField, add_to_extra_body, apply_extra_body
from toolchat.core.errors import ConfigError
from toolchat.core.tools import Json
from toolchat.devtools.experiments.source import Source
from toolchat.util.text import one_line, to_json

_TOOL_CHOICE = "tool_choice"
_MAX_LABEL_CHARS = 100
_MAX_REPEATED_WORDS = 2


def read_field(assignment: str) -> SetField:
    """Read `FIELD=VALUE` as `--set` does, but a single request may have a tool choice too."""
    name, equals, text = assignment.partition("=")
    if equals and name.strip() == _TOOL_CHOICE:
        return SetField(_TOOL_CHOICE, text)
    if equals and name.strip() == "model":
        raise ConfigError("For another model, go back and choose Model.")
    return SetField.parse(assignment)


@dataclass(frozen=True, kw_only=True)
class Changes:
    """Whatever is None or empty stays as it was recorded."""

    prompt: str | None = None
    message: str | None = None
    definitions: dict[str, Json] = field(default_factory=dict)
    """These fields of a tool's definition are as its file has them now."""
    descriptions: dict[str, str] = field(default_factory=dict)
    fields: tuple[SetField, ...] = ()

    def with_description(self, tool: str, description: str) -> "Changes":
        return replace(self, descriptions=self.descriptions | {tool: description})

    def with_definitions(self, definitions: dict[str, Json]) -> "Changes":
        kept = {tool: text for tool, text in self.descriptions.items() if tool not in definitions}
        return replace(self, definitions=definitions, descriptions=kept)

    def with_field(self, added: SetField) -> "Changes":
        kept = [each for each in self.fields if not each.is_within(added.name)]
        return replace(self, fields=(*kept, added))

    @property
    def lasting_fields(self) -> list[SetField]:
        """A chat can keep these. One that always had to call a tool could never end a turn."""
        return [each for each in self.fields if each.name != _TOOL_CHOICE]

    def apply(self, source: Source, body: Json) -> Json:
        """Return a changed copy of a body, or raise ToolchatError. For a large one, this blocks."""
        if self.prompt is not None:
            body = source.dialect.set_system_prompt(body, self.prompt)
        if self.message is not None:
            body = source.set_message(body, self.message)
        if self.definitions:
            body = source.set_definitions(body, self.definitions)
        for tool, description in self.descriptions.items():
            body = source.set_description(body, tool, description)
        return apply_extra_body(body, add_to_extra_body({}, self.fields))

    def list_texts(self) -> list[tuple[str, str]]:
        """List what has other words, each with these."""
        texts = [(tool, to_json(fields)) for tool, fields in self.definitions.items()]
        texts += self.descriptions.items()
        if self.prompt is not None:
            texts.append(("prompt", self.prompt))
        if self.message is not None:
            texts.append(("message", self.message))
        return texts

    def list_labels(self, source: Source) -> list[str]:
        """The shortest come first, since a row has little room."""
        labels = [str(each) for each in self.fields]
        if self.definitions:
            labels.append(f"as edited: {', '.join(self.definitions)}")
        # The latest is what tells a variant from the one that it builds on.
        for tool, text in reversed(self.descriptions.items()):
            labels.append(f"{tool}: {_quote_change(source.tools[tool].description, text)}")
        if self.prompt is not None:
            labels.append(f"prompt: {_quote_change(source.parsed.system, self.prompt)}")
        if self.message is not None and source.message is not None:
            labels.append(f"message: {_quote_change(source.message.text, self.message)}")
        return labels


def _quote_change(old: str, new: str) -> str:
    """Start where the words differ, or all edits at the end of a long text would look alike."""
    old_words = old.split()
    new_words = new.split()
    pairs = zip(old_words, new_words, strict=False)
    shared = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
    if shared <= _MAX_REPEATED_WORDS:
        return one_line(new, _MAX_LABEL_CHARS) or "(none)"
    # If only the end was cut off, the last words show where.
    rest = new_words[shared:] or new_words[-_MAX_REPEATED_WORDS:]
    return "…" + one_line(" ".join(rest), _MAX_LABEL_CHARS)
