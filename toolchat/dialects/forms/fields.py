"""A form's field, which says what it takes and checks its value."""

import math
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from fractions import Fraction
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from toolchat.core.errors import ToolchatError
from toolchat.core.tools import Json
from toolchat.dialects.schemas import patterns
from toolchat.util.text import repair_surrogates

MAX_PATTERN_SECONDS = 0.2

Kind = Literal["string", "integer", "number", "choice", "choices"]
Value = bool | int | float | str

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_DATE = r"\d{4}-\d\d-\d\d"


class FormError(ToolchatError):
    """A schema cannot be shown as a form, or a value does not fit its field."""


@dataclass(frozen=True)
class _Format:
    description: str
    shape: str
    parse: Callable[[str], object] = str

    def takes(self, text: str) -> bool:
        try:
            self.parse(text)
        except ValueError:
            return False
        return re.fullmatch(self.shape, text) is not None


_FORMATS = {
    "email": _Format("an email address", r"[^@\s]+@[^@\s]+"),
    "uri": _Format("an address such as https://example.com", r"[A-Za-z][A-Za-z0-9+.-]*:\S+"),
    "date": _Format("a date such as 2026-01-31", _DATE, date.fromisoformat),
    "date-time": _Format(
        "a time such as 2026-01-31T09:30:00Z",
        _DATE + r"T\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)",
        datetime.fromisoformat,
    ),
}


class Rules(BaseModel):
    """The keywords that a form heeds. The rest are left to the server."""

    model_config = ConfigDict(alias_generator=to_camel, allow_inf_nan=False)

    type: str | None = None
    title: str | None = None
    description: str | None = None
    default: Any = None
    format: str | None = None
    write_only: bool = False
    pattern: str | None = None
    min_length: int | None = None
    max_length: int | None = None
    minimum: int | float | None = None
    maximum: int | float | None = None
    exclusive_minimum: int | float | None = None
    exclusive_maximum: int | float | None = None
    multiple_of: int | float | None = None
    min_items: int | None = None
    max_items: int | None = None
    const: Value | None = None
    enum: list[Value | None] | None = None
    enum_names: list[str] | None = None
    one_of: list["Rules"] | None = None
    any_of: list["Rules"] | None = None
    items: Json = Field(default_factory=dict)


@dataclass(frozen=True)
class Choice:
    value: Value
    label: str


@dataclass(frozen=True, kw_only=True)
class FormField:
    """One value that a form asks for. None stands for a value that is not given."""

    name: str
    title: str
    description: str
    kind: Kind
    is_required: bool
    is_secret: bool
    choices: Sequence[Choice]
    default: Any
    rules: Rules

    @property
    def remark(self) -> str:
        """This follows the title, and says whether the field is required and what it takes."""
        parts = ["required" if self.is_required else "", self._describe_rules()]
        text = ", ".join(filter(None, parts))
        return f" ({text})" if text else ""

    def _describe_rules(self) -> str:
        rules = self.rules
        parts: list[str | None]
        match self.kind:
            case "choice":
                return ""
            case "choices":
                return f"choose {_describe_range(rules.min_items, rules.max_items) or 'any'}"
            case "string":
                length = _describe_range(rules.min_length, rules.max_length)
                text_format = _FORMATS.get(rules.format or "")
                parts = [
                    text_format.description if text_format else "",
                    length and f"{length} characters",
                    rules.pattern and f"matching {rules.pattern}",
                ]
            case _:
                parts = [
                    "a whole number" if self.kind == "integer" else "a number",
                    _describe_range(rules.minimum, rules.maximum),
                    "" if rules.exclusive_minimum is None else f"above {rules.exclusive_minimum}",
                    "" if rules.exclusive_maximum is None else f"below {rules.exclusive_maximum}",
                    f"in steps of {rules.multiple_of}" if rules.multiple_of else "",
                ]
        return ", ".join(filter(None, parts))

    def read_text(self, text: str) -> Any:
        """Return what was typed as a value, which `settle` has yet to check."""
        text = repair_surrogates(text)
        if self.kind == "string":
            return text.strip() if self.rules.format in _FORMATS else text
        text = text.strip()
        if not _NUMBER.fullmatch(text) or not math.isfinite(float(text)):
            return text
        try:
            return int(text)
        except ValueError:
            number = float(text)
        return int(number) if self.kind == "integer" and number.is_integer() else number

    def settle(self, value: Any) -> Any:
        """Return what is to be sent for a value, or raise FormError. This blocks.

        An empty text or list is sent only in place of a default, or where a list is required.
        """
        is_choice = self.kind == "choice"
        is_empty = value is None or (value in ("", []) and not is_choice)
        if not is_empty:
            if not self.takes(value):
                raise FormError(f"This does not fit: {self._describe_rules() or 'choose one'}.")
            return value
        is_meant = self.default is not None or (self.is_required and self.kind == "choices")
        if is_meant and self.takes(value):
            return value
        if self.is_required:
            raise FormError("This is required.")
        return None

    def takes(self, value: Any) -> bool:
        """Tell whether a value fits the schema. This blocks."""
        match self.kind:
            case "choice":
                return self.find_choice(value) is not None
            case "choices":
                return isinstance(value, list) and self._takes_list(value)
            case "string":
                return isinstance(value, str) and self._takes_text(value)
            case _:
                return type(value) in (int, float) and self._takes_number(value)

    def find_choice(self, value: Any) -> int | None:
        """Return the index of the choice that has this value."""
        for index, choice in enumerate(self.choices):
            # Python's == does not tell 1 from true.
            if choice.value == value and isinstance(choice.value, bool) == isinstance(value, bool):
                return index
        return None

    def _takes_list(self, values: list[Any]) -> bool:
        if not _is_within(len(values), self.rules.min_items, self.rules.max_items):
            return False
        allowed = {choice.value for choice in self.choices}
        return all(isinstance(value, str) and value in allowed for value in values)

    def _takes_text(self, text: str) -> bool:
        rules = self.rules
        if not _is_within(len(text), rules.min_length, rules.max_length):
            return False
        if rules.format in _FORMATS and not _FORMATS[rules.format].takes(text):
            return False
        if rules.pattern is None:
            return True
        # A pattern that cannot be read, or takes too long, is left to the server.
        deadline = time.monotonic() + MAX_PATTERN_SECONDS
        try:
            return patterns.search(rules.pattern, text, deadline) is not False
        except TimeoutError:
            return True

    def _takes_number(self, number: float) -> bool:
        rules = self.rules
        if isinstance(number, float) and not math.isfinite(number):
            return False
        if self.kind == "integer" and number % 1:
            return False
        if rules.exclusive_minimum is not None and number <= rules.exclusive_minimum:
            return False
        if rules.exclusive_maximum is not None and number >= rules.exclusive_maximum:
            return False
        # As floats, 19.99 is no multiple of 0.01.
        if rules.multiple_of and Fraction(str(number)) % Fraction(str(rules.multiple_of)):
            return False
        return _is_within(number, rules.minimum, rules.maximum)


def settle_values(fields: Sequence[FormField], values: Json) -> tuple[Json, dict[str, str]]:
    """Return what is to be sent, and the problem of each field that has one. This blocks."""
    settled = {}
    problems = {}
    for field in fields:
        try:
            value = field.settle(values.get(field.name))
        except FormError as error:
            problems[field.name] = str(error)
        else:
            if value is not None:
                settled[field.name] = value
    return settled, problems


def _is_within(number: float, least: float | None, most: float | None) -> bool:
    return (least is None or number >= least) and (most is None or number <= most)


def _describe_range(least: float | None, most: float | None) -> str:
    if least is None:
        return "" if most is None else f"at most {most}"
    if most is None:
        return f"at least {least}"
    return f"exactly {least}" if least == most else f"{least} to {most}"
