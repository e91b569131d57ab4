"""Follows a tapped program's tools through a session, since no gate has checked its calls."""

from dataclasses import replace

from toolchat.core.tools import ToolSpec
from toolchat.devtools.why.sent_requests import SentRequest
from toolchat.dialects.foreign.parsed import RequestError
from toolchat.tap.call_faults import ProgramTools


class OfferedTools:
    """The tools of a session's latest request. Give it each request in turn."""

    def __init__(self) -> None:
        self.tools = ProgramTools()
        self._loaded: dict[str, ToolSpec] = {}
        """A history can add tools, as after a search."""
        self._latest: SentRequest | None = None

    def read(self, request: SentRequest) -> None:
        """Read the tools, and of the history only what is new."""
        dialect = request.dialect
        field = request.history_field
        added = request.leave_out_history_of(self._latest) if self._latest else request.body
        self._latest = request
        try:
            parsed = dialect.read_request(request.body | {field: []})
            loaded = dialect.read_request({field: added.get(field) or []}).tools
        except RequestError:
            self.tools = replace(self.tools, are_all_known=False)
            return
        self._loaded |= {spec.name: spec for spec in loaded}
        specs = self._loaded | {spec.name: spec for spec in parsed.tools}
        self.tools = ProgramTools.of(dialect, request.body, specs)
