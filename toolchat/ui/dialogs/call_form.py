"""A form that is made from a tool's schema: to edit a call, or to make one with no model."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.widgets import Static

from toolchat.core.errors import CallError, ToolchatError
from toolchat.core.tools import Json, ToolSpec
from toolchat.core.toolset import ValidatedCall
from toolchat.ui.dialogs.fields import NOT_GIVEN, BoxField, Field, Parameter, make_field
from toolchat.ui.dialogs.fields_dialog import FieldsDialog
from toolchat.ui.dialogs.frame import CLOSE_BINDING, make_frame
from toolchat.ui.render.line import safe_content
from toolchat.ui.widgets.external_editor import edit_value
from toolchat.ui.widgets.key_hint import KeyHint
from toolchat.util.text import to_json

Result = TypeVar("Result")
Validate = Callable[[ToolSpec, Json], Awaitable[ValidatedCall]]

_FIELD_HINTS = (
    KeyHint("tab", "next", "app.focus_next"),
    KeyHint("^g", "$EDITOR", "screen.open_editor"),
    KeyHint("f3", "clear", "screen.clear_field"),
)


class ArgumentsForm(FieldsDialog[Result]):
    """Is dismissed with what `convert` makes of the arguments. If it refuses them, they stay."""

    AUTO_FOCUS = "TextBox, Select"
    BINDINGS = [
        CLOSE_BINDING,
        Binding("ctrl+s", "confirm", priority=True),
        Binding("ctrl+g", "open_editor", priority=True),
        Binding("f3", "clear_field", priority=True),
    ]

    def __init__(
        self,
        title: str,
        spec: ToolSpec,
        arguments: Json,
        *,
        label: str,
        convert: Callable[[Json], Awaitable[Result]],
        variables: Mapping[str, str],
    ) -> None:
        """`convert` must change nothing, and raise CallError if the arguments do not fit."""
        super().__init__()
        self._title = title
        self._spec = spec
        self._arguments = arguments
        self._label = label
        self._convert = convert
        self._variables = variables
        self._fields: list[Field] = []
        self._error = Static(classes="error")

    def compose(self) -> ComposeResult:
        parameters = self._spec.parameters
        for name in parameters.get("properties", {}) | self._arguments:
            value = self._arguments.get(name, NOT_GIVEN)
            self._fields.append(make_field(Parameter(name, parameters), value))

        description = Static(safe_content(self._spec.description), classes="muted")
        form = VerticalScroll(description, *self._fields, can_focus=False)
        hints = (KeyHint("^s", self._label, "screen.confirm"), *_FIELD_HINTS)
        yield make_frame(self._title, form, self._error, hints=hints, tall=True)

    @property
    def _current_field(self) -> Field | None:
        return next((field for field in self._fields if field.has_focus_within), None)

    def action_clear_field(self) -> None:
        if self._current_field is not None:
            self._current_field.clear()

    def action_open_editor(self) -> None:
        field = self._current_field
        if not isinstance(field, BoxField):
            self._error.update("This field is a menu. Enter opens it.")
            return
        try:
            field.text = edit_value(self.app, field.text, field.suffix, self._variables)
        except ToolchatError as error:
            self._error.update(safe_content(str(error)))

    async def action_confirm(self) -> None:
        try:
            result = await self._convert(self._read_arguments())
        except (ToolchatError, CallError) as error:
            self._error.update(safe_content(str(error)))
        else:
            self.dismiss(result)

    def _read_arguments(self) -> Json:
        values = {field.parameter.name: field.read() for field in self._fields}
        in_order = self._arguments | values
        return {name: value for name, value in in_order.items() if value is not NOT_GIVEN}


class CallForm(ArgumentsForm[str]):
    """Is dismissed with valid arguments, as JSON."""

    def __init__(
        self,
        spec: ToolSpec,
        validate: Validate,
        variables: Mapping[str, str],
    ) -> None:
        super().__init__(
            f"Call {spec.name}",
            spec,
            {},
            label="call",
            convert=partial(_write_valid_arguments, validate, spec),
            variables=variables,
        )


async def _write_valid_arguments(validate: Validate, spec: ToolSpec, arguments: Json) -> str:
    call = await validate(spec, arguments)
    return to_json(call.arguments)
