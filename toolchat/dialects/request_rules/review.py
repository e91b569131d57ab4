"""One request under review, and the faults that the rules have found in it."""

import math
import re
from collections.abc import Callable, Hashable, Iterator
from typing import Any

from toolchat.core.diagnosis import Diagnosis, write_pointer
from toolchat.core.tools import Json
from toolchat.dialects.foreign.parsed import RequestError, check_body
from toolchat.dialects.lenient import as_text
from toolchat.dialects.paths import JsonPath
from toolchat.dialects.writing.providers import find_provider
from toolchat.util.text import one_line, to_json

API_TITLES = {"chat": "Chat Completions", "responses": "Responses", "messages": "Messages"}

_MAX_QUOTED_CHARS = 70
_LONE_SURROGATE = re.compile(
    "[\ud800-\udbff](?![\udc00-\udfff])|(?<![\ud800-\udbff])[\udc00-\udfff]"
)


class Review:
    def __init__(self, api: str, body: Json, url: str) -> None:
        self.api = api
        self.body = body
        self.provider = find_provider(url, as_text(body.get("model")))
        self.faults: list[Diagnosis] = []
        self.unreadable: set[str | int] = set()
        """These fields of the body have an entry that may have been meant as anything."""
        self._causes: set[Hashable] = set()

    def add(
        self, rule: str, path: JsonPath, problem: str, fix: str, cause: Hashable = None
    ) -> None:
        """Record a fault. Of those with one rule and one `cause`, only the first is kept."""
        if cause is not None:
            if (rule, cause) in self._causes:
                return
            self._causes.add((rule, cause))
        pointer = write_pointer(*path)
        self.faults.append(
            Diagnosis(culprit="app", rule=rule, problem=problem, fix=fix, pointer=pointer)
        )

    def add_malformed(self, path: JsonPath, what: str, value: Any, wanted: str) -> None:
        """Record that `what` is missing or of the wrong type. A program repeats such a mistake."""
        found = "is missing or null" if value is None else f"is {quote(value)}"
        problem = f"{what[0].upper()}{what[1:]} {found}."
        self.add("malformed", path, problem, f"Send {wanted} there.", cause=what)

    def add_unreadable(self, path: JsonPath, what: str, value: Any, wanted: str) -> None:
        """Record what is so malformed that nothing can be said to be missing from its list."""
        self.unreadable.add(path[0])
        self.add_malformed(path, what, value, wanted)

    def list_objects(
        self, path: JsonPath, values: Any, noun: str
    ) -> Iterator[tuple[JsonPath, Json]]:
        """Go through an optional list of objects, and record whatever else is there."""
        if not isinstance(values, list):
            if values is not None:
                self.add_unreadable(path, f"`{path[-1]}`", values, "a list")
            return
        for index, value in enumerate(values):
            if isinstance(value, dict):
                yield (*path, index), value
            else:
                self.add_unreadable((*path, index), noun, value, "an object")

    def list_messages(self) -> list[tuple[JsonPath, Json]]:
        """List the history of an API that needs one in every request."""
        messages = self.body.get("messages")
        if messages in (None, []):
            path = ("messages",) if "messages" in self.body else ()
            self.add("empty-list", path, "The request has no messages.", "Send at least one.")
        return list(self.list_objects(("messages",), messages, "a message"))

    @property
    def server(self) -> str:
        """This is the subject of a sentence on a rule that not every provider has."""
        return self.provider.name or "a typical server"

    @property
    def is_thinking(self) -> bool:
        return self.provider.is_thinking(self.body)


def review_request(
    api: str, body: Json, url: str, apply_rules: Callable[[Review], None]
) -> list[Diagnosis]:
    """Apply one API's rules, which are given only an object that is safe to recurse into."""
    try:
        check_body(body)
    except RequestError as error:
        fix = "Send one JSON object, with fewer levels if it is deep."
        return [Diagnosis(culprit="app", rule="malformed", problem=str(error), fix=fix)]
    review = Review(api, body, url)
    apply_rules(review)
    _check_encoding(review, (), body)
    return review.faults


def _check_encoding(review: Review, path: JsonPath, container: Json | list[Any]) -> None:
    for key, value in container.items() if isinstance(container, dict) else enumerate(container):
        if isinstance(key, str) and _check_text(review, path, key):
            continue  # No pointer that leads through this key could be printed.
        if isinstance(value, str):
            _check_text(review, (*path, key), value)
        elif isinstance(value, dict | list):
            _check_encoding(review, (*path, key), value)
        elif isinstance(value, float) and not math.isfinite(value):
            problem = f"The number {value} cannot be written in JSON."
            review.add("not-json", (*path, key), problem, "Leave it out.", cause=path[:2])


def _check_text(review: Review, path: JsonPath, text: str) -> bool:
    """Say whether the text has a fault."""
    found = None if text.isascii() else _LONE_SURROGATE.search(text)
    if found:
        review.add(
            "lone-surrogate",
            path,
            f"A text holds half of a surrogate pair, U+{ord(found[0]):X}, which is not Unicode.",
            "Cut text between whole characters, or replace the half with U+FFFD.",
            cause=path[:2],
        )
    return found is not None


def quote(value: Any) -> str:
    """Write the start of a value as JSON."""
    if isinstance(value, str):
        value = value[:_MAX_QUOTED_CHARS]
    return one_line(to_json(value), _MAX_QUOTED_CHARS)


def locate(path: JsonPath, item: Json, key: str) -> JsonPath:
    """Point at a field, or at its object if the field is missing."""
    return (*path, key) if key in item else path
