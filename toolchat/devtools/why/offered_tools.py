"""Checks a tapped program's calls against its own requests, since no gate has checked them."""

import json
from contextlib import suppress

from toolchat.core import events as ev
from toolchat.core.tools import Json, ToolSpec
from toolchat.devtools.why.sent_requests import SentRequest
from toolchat.dialects.calls.arguments import ArgumentsError, parse_object
from toolchat.dialects.calls.conform import conform
from toolchat.dialects.client_calls import is_to_client_tool
from toolchat.dialects.foreign.parsed import RequestError
from toolchat.toolsets.schemas import UnusableSchemaError, mend_schema
from toolchat.util.masking import MASK


class OfferedTools:
    """The tools of a session's latest request. Give it each request in turn."""

    def __init__(self) -> None:
        self._specs: dict[str, ToolSpec] = {}
        self._loaded: dict[str, ToolSpec] = {}
        """A history can add tools, as after a search."""
        self._listed_names: set[str] = set()
        self._latest: SentRequest | None = None
        self._are_all_known = False

    def read(self, request: SentRequest) -> None:
        """Read the tools, and of the history only what is new."""
        dialect = request.dialect
        field = request.history_field
        added = request.leave_out_history_of(self._latest) if self._latest else request.body
        self._latest = request
        self._listed_names = {name for name, _ in dialect.read_tools(request.body)}
        try:
            parsed = dialect.read_request(request.body | {field: []})
            loaded = dialect.read_request({field: added.get(field) or []}).tools
        except RequestError:
            self._are_all_known = False
            return
        self._loaded |= {spec.name: spec for spec in loaded}
        self._specs = self._loaded | {spec.name: spec for spec in parsed.tools}
        # A prompt that the server has stored brings its own tools.
        self._are_all_known = not isinstance(request.body.get("prompt"), dict)

    @property
    def names(self) -> list[str]:
        return list(self._specs)

    def is_invented(self, call: ev.Call) -> bool:
        is_offered = call.tool in self._specs or call.name in self._listed_names
        return self._are_all_known and not is_offered and not is_to_client_tool(call)

    def find_misfit(self, call: ev.Call, *, was_coped_with: bool) -> str | None:
        """Say what is wrong with a call's arguments.

        If the program has coped with the call, what validators commonly forgive is no fault,
        such as "3" for 3.
        """
        if call.style != "json" or is_to_client_tool(call):
            return None
        try:
            arguments = parse_object(call.arguments) if was_coped_with else _parse(call.arguments)
        except ArgumentsError as error:
            return str(error)
        spec = self._specs.get(call.tool)
        # What the mask stands for may have fitted.
        if spec is None or MASK in call.arguments:
            return None
        with suppress(UnusableSchemaError):
            schema = mend_schema(spec.parameters).exact
            if was_coped_with:
                arguments = conform(arguments, schema).arguments
            return _find_mismatch(schema, arguments)
        return None


def _parse(text: str) -> Json:
    """Parse as a program's own `json.loads` would, which forgives less than the gate."""
    arguments = parse_object(text)
    try:
        if not isinstance(json.loads(text.strip() or "{}"), dict):
            raise ArgumentsError("the arguments are JSON, but not an object")
    except ValueError as error:
        raise ArgumentsError(f"the arguments are not valid JSON: {error}") from None
    return arguments


def _find_mismatch(schema: Json, arguments: Json) -> str | None:
    # jsonschema is slow to import, and only a tapped session needs it.
    from toolchat.toolsets.schemas.mismatches import explain_mismatch
    from toolchat.toolsets.schemas.validation import list_errors

    try:
        errors = list_errors(schema, arguments)
    except Exception:  # A schema that cannot be checked, or not in time, proves nothing.
        return None
    return explain_mismatch(errors, schema) if errors else None
