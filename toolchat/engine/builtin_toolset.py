"""Answers the calls of toolchat's own tools. It needs pydantic, so it loads at the first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from toolchat.core import events as ev
from toolchat.core.errors import CallError
from toolchat.core.paging import find_page_end, paging_call
from toolchat.core.tools import Json, ToolSpec
from toolchat.core.toolset import CallContext, ProgressHandler, ToolResult, ValidatedCall
from toolchat.engine.builtin_tools import SUMMARY_CHARS, TOOL_SEARCH
from toolchat.sessions.log import SessionLog
from toolchat.toolsets.search import search_tools
from toolchat.util.formatting import pluralize
from toolchat.util.text import one_line

MAX_TOOLS_FOUND = 5


class SearchArguments(BaseModel):
    model_config = ConfigDict(extra="forbid")

    query: str


class PageArguments(BaseModel):
    model_config = ConfigDict(extra="forbid")

    call: int
    offset: int = Field(0, ge=0)
    end: int | None = Field(None, ge=1)


@dataclass(frozen=True)
class BuiltinToolset:
    """Answers the search and paging calls of one batch."""

    session: SessionLog
    searchable: Sequence[ToolSpec]
    namespace_descriptions: Mapping[str, str]

    async def validate(self, spec: ToolSpec, arguments: Json) -> ValidatedCall:
        model = SearchArguments if spec.name == TOOL_SEARCH.name else PageArguments
        try:
            checked = model.model_validate(arguments)
        except ValidationError as error:
            problems = [f"{each['loc'][0]}: {each['msg']}" for each in error.errors()]
            raise CallError("; ".join(problems)) from None
        return ValidatedCall(spec, arguments, checked.model_dump_json())

    async def preview(self, call: ValidatedCall, context: CallContext) -> None:
        return None

    async def run(
        self,
        call: ValidatedCall,
        context: CallContext,
        on_progress: ProgressHandler,
    ) -> ToolResult:
        if call.spec.name == TOOL_SEARCH.name:
            search = SearchArguments.model_validate(call.arguments)
            return self._search(search.query)
        page = PageArguments.model_validate(call.arguments)
        return self._read_page(page, context.result_chars)

    def _search(self, query: str) -> ToolResult:
        found = search_tools(query, self.searchable, self.namespace_descriptions, MAX_TOOLS_FOUND)
        if not found:
            message = "no further tool matches; try other words, or a namespace's name"
            raise CallError(message, outcome="no tools found")
        self.session.emit(ev.ToolsLoaded([spec.name for spec in found]))

        lines = ["Loaded:"]
        for spec in found:
            lines.append(f"- {spec.name}: {one_line(spec.description, SUMMARY_CHARS)}")
        return ToolResult("\n".join(lines), outcome=f"{pluralize(len(found), 'tool')} loaded")

    def _read_page(self, page: PageArguments, result_chars: int) -> ToolResult:
        ended = self.session.history.results.get(page.call)
        if ended is None:
            raise CallError(f"there is no result of a call {page.call}")
        text = ended.result
        if page.offset >= len(text):
            raise CallError(f"the result has only {len(text):,} characters")
        stop = min(page.end or len(text), len(text))
        if stop <= page.offset:
            raise CallError("end must be greater than offset")

        def write_footer(end: int, advice: str) -> str:
            return f"\n[characters {page.offset} to {end} of {len(text)}; {advice}]"

        def advise(end: int) -> str:
            return f"go on with {paging_call(page.call, end, page.end)}"

        page_chars = result_chars - len(write_footer(stop, advise(stop)))
        end = min(stop, find_page_end(text, page.offset, max(1, page_chars)))
        # The text itself may end by saying where its tool goes on, so this must not say "the end".
        # Nor is it all that was cut, if the model has chosen its own range.
        footer = write_footer(end, advise(end) if end < stop else "that is all you asked for")
        outcome = f"characters {page.offset + 1:,}–{end:,} of {len(text):,}"
        return ToolResult(text[page.offset : end] + footer, outcome=outcome)
