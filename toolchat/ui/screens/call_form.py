"""A form made from a tool's schema."""

from typing import Any

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Select, Static

from toolchat.specs import ToolSpec
from toolchat.text import to_json
from toolchat.toolbox.namespace import CallError, Runner
from toolchat.ui.screens.dialogs import CANCEL, frame
from toolchat.ui.widgets import TextBox, foreign
from toolchat.wire.arguments import ArgumentsError, parse_json
from toolchat.wire.schemas import allows, alternatives


class CallForm(ModalScreen[str]):
    """Dismissed with valid arguments, as JSON."""

    AUTO_FOCUS = "TextBox, Select"
    BINDINGS = [CANCEL, Binding("ctrl+s", "confirm", priority=True)]

    def __init__(self, spec: ToolSpec, runner: Runner) -> None:
        super().__init__()
        self._spec, self._runner, self._error = spec, runner, Static(classes="error")
        self._fields: dict[str, TextBox | Select[str]] = {}
        self._texts: set[str] = set()

    def compose(self) -> ComposeResult:
        widgets: list[Widget] = [Static(foreign(self._spec.description + "\n"), classes="muted")]
        for name, schema in self._spec.parameters["properties"].items():
            widgets += self._field(name, schema if isinstance(schema, dict) else {})
        form = VerticalScroll(*widgets, can_focus=False)
        keys = (("^s", "call", "screen.confirm"), ("tab", "next field", "app.focus_next"))
        yield frame(f"Call {self._spec.name}", form, self._error, keys=keys, tall=True)

    def _field(self, name: str, schema: dict[str, Any]) -> list[Widget]:
        branches = [each for each in alternatives(schema, self._spec.parameters) if each.get("type") != "null"]
        values = [
            v for each in branches for v in ([True, False] if each.get("type") == "boolean" else each.get("enum", []))
        ]
        default = f"default: {to_json(schema['default'])}" if "default" in schema else ""
        if values and len(branches) == 1:
            options = [(foreign(str(value)), to_json(value)) for value in values]
            self._fields[name] = Select(options, prompt="(not given)", compact=True)
        else:
            self._fields[name] = TextBox(placeholder=foreign(default))
            self._texts |= {name} if allows(branches, "string") else set()
        kind = "text" if name in self._texts else " or ".join(str(each.get("type", "JSON")) for each in branches)
        required = ", required" if name in self._spec.parameters.get("required", ()) else ""
        label = Content.assemble(
            foreign(name, "bold"), foreign(f" ({kind}{required})  {schema.get('description', '')}", "$text-muted")
        )
        return [Static(label), self._fields[name], Static()]

    def _arguments(self) -> dict[str, Any]:
        arguments = {}
        for name, field in self._fields.items():
            text = field.text if isinstance(field, TextBox) else field.selection or ""
            if name in self._texts and (text or name in self._spec.parameters.get("required", ())):
                arguments[name] = text
            elif text.strip():
                try:
                    arguments[name] = parse_json(text)
                except ArgumentsError:
                    raise CallError(f"{name}: write this value as JSON") from None
        return arguments

    async def action_confirm(self) -> None:
        try:
            self.dismiss(to_json((await self._runner.prepare(self._spec, self._arguments())).arguments))
        except CallError as error:
            self._error.update(foreign(str(error)))
