"""The rules on the tools of a request to Responses, their namespaces and the choice among them."""

from typing import Any

from toolchat.core.tools import Json
from toolchat.dialects.lenient import as_text
from toolchat.dialects.paths import JsonPath, list_parts
from toolchat.dialects.request_rules import tools
from toolchat.dialects.request_rules.calls import check_name
from toolchat.dialects.request_rules.review import Review, locate, quote
from toolchat.dialects.responses.reserved import RESERVED_NAMESPACES
from toolchat.dialects.writing.providers import LONG_NAME, SHORT_NAME

_NO_TOOL_TYPES = ("allowed_tools", "namespace", "auto", "none", "required", "any", "tool")
# OpenAI reserves these for tools that Codex declares.
_CODEX_NAMESPACES = ("collaboration", "image_gen")


class ToolList:
    """All the tools that a request declares, in `tools` or in the items of its history."""

    def __init__(self, review: Review) -> None:
        self._review = review
        self.top_level: set[str] = set()
        self.namespaces: dict[str, str] = {}
        """This is the namespace of each tool that is in one, by the tool's bare name."""
        self.asynchronous: set[str] = set()
        self._choosable: set[str] = set()
        self._has_update = False
        self._deferred: list[JsonPath] = []
        self._searches: list[tuple[JsonPath, Json]] = []

    def add(self, list_path: JsonPath, entries: Any) -> None:
        names = tools.ToolNames(self._review, SHORT_NAME)
        for path, tool in self._review.list_objects(list_path, entries, "a tool"):
            if tool.get("type") == "namespace":
                self._add_namespace(path, tool)
            elif tool.get("type") == "tool_search":
                self._searches.append((path, tool))
            else:
                self._add_tool(path, tool, names)
        self.top_level |= names.names
        self._choosable |= names.names

    def _add_tool(self, path: JsonPath, tool: Json, names: tools.ToolNames) -> None:
        kind = tool.get("type")
        is_nested = kind in ("function", "custom") and kind in tool and "name" not in tool
        if not isinstance(kind, str) or is_nested or "input_schema" in tool:
            tools.refuse_tool_form(self._review, path)
            return
        if kind in ("function", "custom"):
            names.add(path, tool)
        if kind == "function":
            tools.check_function(self._review, path, tool)
        if tool.get("defer_loading") and path[0] == "tools":
            self._deferred.append(path)
        if tool.get("async"):
            self.asynchronous.add(as_text(tool.get("name")))

    def _add_namespace(self, path: JsonPath, namespace: Json) -> None:
        review = self._review
        check_name(review, path, namespace, "namespace", SHORT_NAME)
        if not isinstance(namespace.get("description"), str):
            place = locate(path, namespace, "description")
            given = namespace.get("description")
            review.add_malformed(place, "a namespace's description", given, "a string")
        if namespace.get("tools") in (None, []):
            review.add("empty-list", path, "A namespace has no tools.", "Leave it out.")

        members = tools.ToolNames(review, LONG_NAME)
        for place, tool in review.list_objects((*path, "tools"), namespace.get("tools"), "a tool"):
            if tool.get("type") == "namespace":
                review.add_malformed(place, "a namespace's member", tool, "a function")
            else:
                self._add_tool(place, tool, members)

        name = as_text(namespace.get("name"))
        if name == "functions":  # This is where a tool is that has no namespace.
            self.top_level |= members.names
            self._choosable |= members.names
        else:
            self.namespaces |= dict.fromkeys(members.names, name)
            self._choosable |= {f"{name[:64]}.{member}" for member in members.names}
        is_codex = name in _CODEX_NAMESPACES or (name, members.names) == ("web", {"run"})
        if name in RESERVED_NAMESPACES and path[0] == "tools" and not is_codex:
            problem = f"OpenAI keeps the namespace {quote(name)} for its own tools."
            review.add("illegal-name", (*path, "name"), problem, "Rename the namespace.")

    def note_update(self, update: Json) -> None:
        """After an item that changes the tools, the list no longer shows which there are."""
        self._has_update = self._has_update or bool(update)

    def check_search(self) -> None:
        hosted = [path for path, tool in self._searches if tool.get("execution") != "client"]
        if self._deferred and not self._searches:
            self._review.add(
                "deferred-tool",
                (*self._deferred[0], "defer_loading"),
                "A tool is deferred, but the model has no search with which to load it.",
                'Add {"type": "tool_search"} to the tools, or drop `defer_loading`.',
            )
        elif hosted and hosted[0][0] == "tools" and not self._deferred:
            self._review.add(
                "deferred-tool",
                hosted[0],
                "The request has a tool search, but no deferred tool for it to find.",
                'Set "defer_loading": true on a tool, or leave the search out.',
            )

    def check_choice(self) -> None:
        review = self._review
        path: JsonPath = ("tool_choice",)
        # A stored prompt, or the history that the server holds, may declare tools too.
        is_held = review.body.get("prompt") or review.body.get("conversation")
        sees_all = not is_held and not self._has_update
        match review.body.get("tool_choice"):
            case None | "auto" | "none":
                pass
            case "required" if sees_all and not (review.body.get("tools") or self._choosable):
                tools.refuse_without_tools(review, "tool_choice")
            case "required":
                tools.check_forcing(review)
            case {"type": "allowed_tools", "mode": "auto" | "required", "tools": list(allowed)}:
                for place, each in list_parts((*path, "tools"), allowed):
                    if sees_all and each.get("type") in ("function", "custom"):
                        tools.check_chosen(review, place, each, self._choosable)
            case {"type": "function" | "custom"} as choice:
                if sees_all:
                    tools.check_chosen(review, path, choice, self._choosable)
                tools.check_forcing(review)
            case {"type": str(kind)} if kind not in _NO_TOOL_TYPES:
                pass  # It names one of the provider's own tools.
            case _:
                tools.refuse_choice_form(review)
