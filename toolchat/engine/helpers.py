"""The two tools that toolchat supplies itself: searching deferred tools, and paging through a cut result."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from toolchat import events as ev
from toolchat.engine.session import Session
from toolchat.specs import ToolSpec
from toolchat.text import one_line
from toolchat.toolbox.namespace import CallError, Prepared, Result, Surroundings
from toolchat.toolbox.search import search_tools
from toolchat.wire.schemas import simplify

_MOST_FOUND = 5
_MOST_NAMESPACES_LISTED = 100
_FOOTER_CHARS = 100


class _Search(BaseModel):
    model_config = ConfigDict(extra="forbid")
    query: str = Field(description='What you need done, in a few words, e.g. "refund an order".')


class _Page(BaseModel):
    model_config = ConfigDict(extra="forbid")
    call: int = Field(description="The number given in the cut result.")
    offset: int = Field(0, ge=0, description="The character to start at.")


TOOL_SEARCH = ToolSpec(
    name="tool_search",
    description="Find and load more tools. Search before you say that something cannot be done.",
    returns="The tools that can now be called.",
    parameters=simplify(_Search.model_json_schema()),
    effect="read",
)
RESULT_READ = ToolSpec(
    name="result_read",
    description="Read a page of an earlier result that was cut.",
    returns="The text, and the offset of the next page.",
    parameters=simplify(_Page.model_json_schema()),
    effect="read",
)
HELPERS = [TOOL_SEARCH, RESULT_READ]


def search_spec(namespaces: dict[str, str]) -> ToolSpec:
    listed = [f"- {name}: {one_line(about, 120)}" for name, about in namespaces.items()][:_MOST_NAMESPACES_LISTED]
    return replace(TOOL_SEARCH, description="\n".join([f"{TOOL_SEARCH.description} There are more in:", *listed]))


class HelperRunner:
    def __init__(self, session: Session, searchable: list[ToolSpec], namespaces: dict[str, str]) -> None:
        self._session, self._searchable, self._namespaces = session, searchable, namespaces

    async def prepare(self, spec: ToolSpec, arguments: dict[str, Any]) -> Prepared:
        try:
            checked = (_Search if spec.name == TOOL_SEARCH.name else _Page).model_validate(arguments)
        except ValidationError as error:
            raise CallError("; ".join(f"{each['loc'][0]}: {each['msg']}" for each in error.errors())) from None
        return Prepared(spec, arguments, checked.model_dump_json())

    async def preview(self, call: Prepared, around: Surroundings) -> None:
        return None

    async def run(self, call: Prepared, around: Surroundings, progress: Callable[[str], None]) -> Result:
        if call.spec.name == TOOL_SEARCH.name:
            return Result(self._search(_Search.model_validate(call.arguments).query))
        return Result(self._page(_Page.model_validate(call.arguments), around.result_chars))

    def _search(self, query: str) -> str:
        found = search_tools(query, self._searchable, self._namespaces, _MOST_FOUND)
        if not found:
            raise CallError("no further tool matches; try other words, or a namespace's name")
        self._session.emit(ev.ToolsLoaded([spec.name for spec in found]))
        return "\n".join(["Loaded:", *(f"- {spec.name}: {one_line(spec.description, 120)}" for spec in found)])

    def _page(self, page: _Page, result_chars: int) -> str:
        if (ended := self._session.history.results.get(page.call)) is None:
            raise CallError(f"there is no result of a call {page.call}")
        text = ended.result
        if page.offset >= len(text):
            raise CallError(f"the result has only {len(text):,} characters")
        end = min(len(text), page.offset + max(result_chars - _FOOTER_CHARS, result_chars // 2))
        onward = f"go on with offset={end}" if end < len(text) else "this is the end"
        return f"{text[page.offset : end]}\n[characters {page.offset} to {end} of {len(text)}; {onward}]"
