"""The fields of a form of arguments. One that is not touched gives back the very value it got."""

from enum import Enum
from typing import Any

from textual.app import ComposeResult
from textual.containers import VerticalGroup
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Select, Static

from toolchat.core.errors import CallError
from toolchat.core.tools import Json
from toolchat.dialects.calls.arguments import ArgumentsError, parse_json
from toolchat.dialects.schemas.basics import allows_type, alternatives
from toolchat.ui.dialogs.fields_dialog import Menu
from toolchat.ui.dialogs.line_endings import restore_endings, to_plain_lines
from toolchat.ui.render.line import safe_content
from toolchat.ui.widgets.text_box import TextBox
from toolchat.util.text import to_json


class _Absence(Enum):
    NOT_GIVEN = "not given"


NOT_GIVEN = _Absence.NOT_GIVEN


class Parameter:
    """What a tool's schema says of one argument, which may be nothing."""

    def __init__(self, name: str, parameters: Json) -> None:
        self.name = name
        self.is_required = name in parameters.get("required", ())
        # A schema may also be `true` or `false`.
        schema = parameters.get("properties", {}).get(name)
        self.schema: Json = schema if isinstance(schema, dict) else {}
        branches = alternatives(self.schema, parameters)
        self.allows_null = allows_type(branches, "null")
        self.branches = [branch for branch in branches if branch.get("type") != "null"]

    def list_values(self) -> list[Any]:
        if len(self.branches) != 1:
            return []
        branch = self.branches[0]
        if branch.get("type") == "boolean":
            return [True, False]
        return list(branch.get("enum", []))

    def describe_types(self) -> str:
        return " or ".join(str(branch.get("type", "JSON")) for branch in self.branches)

    def describe_absence(self) -> str:
        if "default" in self.schema:
            return f"(not given; default: {to_json(self.schema['default'])})"
        return "(not given)"


class Field(VerticalGroup):
    """One argument, under its name and description."""

    def __init__(self, parameter: Parameter, kind: str, control: Widget) -> None:
        super().__init__()
        self.parameter = parameter
        self._kind = f"{kind}, required" if parameter.is_required else kind
        self._control = control

    def compose(self) -> ComposeResult:
        description = self.parameter.schema.get("description", "")
        label = Content.assemble(
            safe_content(self.parameter.name, "bold"),
            safe_content(f" ({self._kind})  {description}", "$text-muted"),
        )
        yield Static(label)
        yield self._control

    def read(self) -> Any:
        """Return the value or NOT_GIVEN, or raise CallError."""
        raise NotImplementedError

    def clear(self) -> None:
        """Take the value away."""
        raise NotImplementedError


class MenuField(Field):
    def __init__(self, parameter: Parameter, value: Any) -> None:
        # JSON tells 1 from true, which Python's == does not.
        self._values = {to_json(each): each for each in parameter.list_values()}
        if value is not NOT_GIVEN:
            self._values[to_json(value)] = value
        options = [
            (safe_content(each if isinstance(each, str) else text), text)
            for text, each in self._values.items()
        ]
        self._menu = Menu(
            options,
            prompt="(not given)",
            value=Select.NULL if value is NOT_GIVEN else to_json(value),
            compact=True,
        )
        # The menu would read its prompt as markup, so the label has the default.
        kind = parameter.describe_types()
        if "default" in parameter.schema:
            kind += f", default: {to_json(parameter.schema['default'])}"
        super().__init__(parameter, kind, self._menu)

    def read(self) -> Any:
        if self._menu.selection is None:
            return NOT_GIVEN
        return self._values[self._menu.selection]

    def clear(self) -> None:
        self._menu.clear()


class BoxField(Field):
    """A value that is typed. `text` is exact, though the box cannot show every kind of break."""

    suffix = ""
    """An editor knows the language by this ending of a file's name."""

    def __init__(self, parameter: Parameter, kind: str, text: str) -> None:
        self._basis = text
        self.box = TextBox(
            to_plain_lines(text), placeholder=safe_content(parameter.describe_absence())
        )
        super().__init__(parameter, kind, self.box)

    def on_mount(self) -> None:
        # Typing must not land before a short value. A long one is read from its start.
        if self.box.document.line_count == 1:
            self.box.move_cursor(self.box.document.end)

    @property
    def text(self) -> str:
        return restore_endings(self._basis, self.box.text)

    @text.setter
    def text(self, text: str) -> None:
        self._basis = text
        self.box.replace_all(to_plain_lines(text))

    def clear(self) -> None:
        self.box.replace_all("")


class JsonField(BoxField):
    suffix = ".json"

    def __init__(self, parameter: Parameter, value: Any) -> None:
        text = "" if value is NOT_GIVEN else to_json(value, indent=2)
        super().__init__(parameter, parameter.describe_types(), text)

    def read(self) -> Any:
        if not self.text.strip():
            return NOT_GIVEN
        try:
            return parse_json(self.text)
        except ArgumentsError:
            raise CallError(f"{self.parameter.name}: write this value as JSON") from None


class TextField(BoxField):
    """Text as itself. An empty box says whether it is an empty text, null or no argument."""

    suffix = ".txt"

    def __init__(self, parameter: Parameter, value: Any) -> None:
        super().__init__(parameter, "text", value if isinstance(value, str) else "")
        self._blanks: list[Any] = [""] if parameter.is_required else [NOT_GIVEN, ""]
        if parameter.allows_null or value is None:
            self._blanks.append(None)
        if value is NOT_GIVEN:
            self._set_blank(self._blanks[0])
        else:
            self._set_blank(None if value is None else "")

    def _set_blank(self, blank: Any) -> None:
        self._blank = blank
        labels = {NOT_GIVEN: self.parameter.describe_absence(), "": "(empty text)", None: "(null)"}
        self.box.placeholder = safe_content(labels[blank])

    def read(self) -> Any:
        return self.text or self._blank

    def clear(self) -> None:
        """Empty the box, or if it is empty, have it stand for the next kind of nothing."""
        index = 0
        if not self.box.text:
            index = (self._blanks.index(self._blank) + 1) % len(self._blanks)
        super().clear()
        self._set_blank(self._blanks[index])


def make_field(parameter: Parameter, value: Any) -> Field:
    """Make a menu if the values can be listed, or else a box for text or for JSON."""
    if parameter.list_values():
        return MenuField(parameter, value)
    can_be_text = isinstance(value, str) or value in (NOT_GIVEN, None)
    if can_be_text and allows_type(parameter.branches, "string"):
        return TextField(parameter, value)
    return JsonField(parameter, value)
