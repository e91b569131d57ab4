"""The rules on a request's list of tools, and on its choice among them."""

from dataclasses import dataclass, field

from toolchat.core.tools import Json
from toolchat.dialects.lenient import as_text
from toolchat.dialects.paths import JsonPath
from toolchat.dialects.request_rules.calls import check_name
from toolchat.dialects.request_rules.review import API_TITLES, Review, locate, quote
from toolchat.dialects.request_rules.schemas import check_schema
from toolchat.dialects.request_rules.strict import check_openai_strict
from toolchat.dialects.writing.providers import Spelling

_TOOL_FORMS = {
    "chat": '{"type": "function", "function": {"name", "description", "parameters"}}',
    "responses": '{"type": "function", "name", "description", "parameters"}',
    "messages": '{"name", "description", "input_schema"}',
}
_CHOICE_FORMS = {
    "chat": '"auto", "none", "required" or {"type": "function", "function": {"name"}}',
    "responses": '"auto", "none", "required" or {"type": "function", "name"}',
    "messages": '{"type": "auto"}, {"type": "none"}, {"type": "any"} or {"type": "tool", "name"}',
}


@dataclass
class ToolNames:
    """The names in one list of tools."""

    review: Review
    spelling: Spelling
    names: set[str] = field(default_factory=set)

    def add(self, path: JsonPath, tool: Json) -> None:
        """Check a tool but for its schema. `tool` is the object that has its name."""
        check_name(self.review, path, tool, "tool", self.spelling)
        name = as_text(tool.get("name"))
        if not name:
            self.review.unreadable.add("tools")
        elif name in self.names:
            self.review.add(
                "duplicate-tool",
                path,
                f"Two tools have the name {quote(name)}.",
                "List it once, or give each a prefix of its own.",
                cause=name,
            )
        self.names.add(name)

        for key, kind, wanted in (("description", str, "a string"), ("strict", bool, "a boolean")):
            if not isinstance(tool.get(key), kind | None):
                self.review.add_malformed((*path, key), f"a tool's `{key}`", tool[key], wanted)


def refuse_tool_form(review: Review, path: JsonPath) -> None:
    review.unreadable.add("tools")
    review.add(
        "wrong-form",
        path,
        f"A tool does not have the form that {API_TITLES[review.api]} takes.",
        f"Write each function as {_TOOL_FORMS[review.api]}.",
        cause="tools",
    )


def check_function(review: Review, path: JsonPath, function: Json) -> None:
    """Check the parameters of a function, as Chat Completions and Responses have them."""
    schema = function.get("parameters")
    is_strict = function.get("strict") is True and review.provider.reads_strict
    if schema is None or (schema == {} and not is_strict):
        return
    name = as_text(function.get("name"))
    if check_schema(review, (*path, "parameters"), schema, name) and is_strict:
        check_openai_strict(review, (*path, "parameters"), schema, name)


def check_count(review: Review, count: int) -> None:
    limit = review.provider.max_tools
    if limit is not None and count > limit:
        review.add(
            "too-many-tools",
            ("tools",),
            f"The request has {count:,} tools, but {review.server} takes {limit}.",
            "Send only the tools that the task needs, or let the model search for them.",
        )


def refuse_choice_form(review: Review) -> None:
    choice = quote(review.body["tool_choice"])
    review.add(
        "tool-choice",
        ("tool_choice",),
        f"`tool_choice` is {choice}, which {API_TITLES[review.api]} does not take.",
        f"Send {_CHOICE_FORMS[review.api]}.",
        cause="form",
    )


def refuse_without_tools(review: Review, key: str) -> None:
    if "tools" in review.unreadable:
        return
    review.add(
        "tool-choice",
        (key,),
        f"The request has `{key}`, but no tools.",
        "Send `tool_choice` and `parallel_tool_calls` only together with tools.",
        cause="no tools",
    )


def check_chosen(review: Review, path: JsonPath, chosen: Json, names: set[str]) -> None:
    name = chosen.get("name")
    if not isinstance(name, str):
        refuse_choice_form(review)
    elif name not in names and "tools" not in review.unreadable:
        review.add(
            "tool-choice",
            locate(path, chosen, "name"),
            f"`tool_choice` names {quote(name)}, which is not among the tools that it can name.",
            "Name a tool at the top level of `tools`, exactly as it is spelled there.",
            cause=("name", name),
        )


def check_forcing(review: Review) -> None:
    """Check a request whose `tool_choice` forces a call."""
    when = review.provider.find_forcing_obstacle(review.body)
    if when is None:
        return
    review.add(
        "forced-choice",
        ("tool_choice",),
        f"`tool_choice` forces a call, which {review.server} refuses {when}.",
        "Leave the choice to the model, and ask for the call in words.",
    )
