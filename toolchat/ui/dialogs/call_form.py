"""A form that is made from a tool's schema, for calling the tool with no model."""

from collections.abc import Awaitable, Callable
from typing import Any

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Select, Static

from toolchat.core.errors import CallError
from toolchat.core.tools import Json, ToolSpec
from toolchat.core.toolset import ValidatedCall
from toolchat.dialects.arguments import ArgumentsError, parse_json
from toolchat.dialects.schemas import allows_type, alternatives
from toolchat.ui.dialogs.dialog import Dialog
from toolchat.ui.dialogs.frame import CLOSE_BINDING, make_frame
from toolchat.ui.render.line import safe_content
from toolchat.ui.widgets.key_hint import KeyHint
from toolchat.ui.widgets.text_box import TextBox
from toolchat.util.text import to_json

_HINTS = (
    KeyHint("^s", "call", "screen.confirm"),
    KeyHint("tab", "next field", "app.focus_next"),
)


class CallForm(Dialog[str]):
    """Is dismissed with valid arguments, as JSON."""

    AUTO_FOCUS = "TextBox, Select"
    BINDINGS = [CLOSE_BINDING, Binding("ctrl+s", "confirm", priority=True)]

    def __init__(
        self,
        spec: ToolSpec,
        validate: Callable[[ToolSpec, Json], Awaitable[ValidatedCall]],
    ) -> None:
        """`validate` must change nothing, and raise CallError if the arguments do not fit."""
        super().__init__()
        self._spec = spec
        self._validate_call = validate
        self._fields: list[_Field] = []
        self._error = Static(classes="error")

    def compose(self) -> ComposeResult:
        parameters = self._spec.parameters
        self._fields = [_Field(name, parameters) for name in parameters["properties"]]

        description = safe_content(self._spec.description + "\n")
        widgets: list[Widget] = [Static(description, classes="muted")]
        for field in self._fields:
            spacer = Static()
            widgets += [Static(field.make_label()), field.input, spacer]
        form = VerticalScroll(*widgets, can_focus=False)
        yield make_frame(f"Call {self._spec.name}", form, self._error, hints=_HINTS, tall=True)

    async def action_confirm(self) -> None:
        try:
            arguments = {field.name: field.read() for field in self._fields if field.is_given}
            call = await self._validate_call(self._spec, arguments)
        except CallError as error:
            self._error.update(safe_content(str(error)))
        else:
            self.dismiss(to_json(call.arguments))


class _Field:
    """One parameter: a menu if its values can be listed, or else a box for text or JSON."""

    def __init__(self, name: str, parameters: Json) -> None:
        self.name = name
        self._is_required = name in parameters.get("required", ())

        # A schema may also be `true` or `false`.
        schema = parameters["properties"][name]
        self._schema: Json = schema if isinstance(schema, dict) else {}
        branches = alternatives(self._schema, parameters)
        self._branches = [branch for branch in branches if branch.get("type") != "null"]

        self.input: TextBox | Select[str]
        values = self._list_values()
        if values:
            options = [(safe_content(str(value)), to_json(value)) for value in values]
            self.input = Select(options, prompt="(not given)", compact=True)
            self._is_plain_text = False
        else:
            self.input = TextBox(placeholder=self._describe_default())
            self._is_plain_text = allows_type(self._branches, "string")

    def _list_values(self) -> list[Any]:
        if len(self._branches) != 1:
            return []
        branch = self._branches[0]
        if branch.get("type") == "boolean":
            return [True, False]
        return list(branch.get("enum", []))

    def _describe_default(self) -> Content:
        if "default" not in self._schema:
            return Content()
        return safe_content(f"default: {to_json(self._schema['default'])}")

    def make_label(self) -> Content:
        if self._is_plain_text:
            kind = "text"
        else:
            kind = " or ".join(str(branch.get("type", "JSON")) for branch in self._branches)
        if self._is_required:
            kind += ", required"
        description = self._schema.get("description", "")
        return Content.assemble(
            safe_content(self.name, "bold"),
            safe_content(f" ({kind})  {description}", "$text-muted"),
        )

    @property
    def _text(self) -> str:
        if isinstance(self.input, TextBox):
            return self.input.text
        return self.input.selection or ""

    @property
    def is_given(self) -> bool:
        """An empty field is left out of the call, unless it is text that the tool requires."""
        if self._is_plain_text:
            return bool(self._text) or self._is_required
        return bool(self._text.strip())

    def read(self) -> Any:
        if self._is_plain_text:
            return self._text
        try:
            return parse_json(self._text)
        except ArgumentsError:
            raise CallError(f"{self.name}: write this value as JSON") from None
