"""Puts what shrinking has found into words, and keeps secrets out of them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from toolchat import __version__
from toolchat.core.diagnosis import Diagnosis, write_pointer
from toolchat.core.tools import Json
from toolchat.devtools.why.pointers import follow
from toolchat.devtools.why.shrinking.failures import Failure
from toolchat.devtools.why.shrinking.search import Cause, Search
from toolchat.dialects.foreign.bodies import list_credentials
from toolchat.dialects.foreign.tool_places import HISTORY_FIELDS, TOOL_LISTS, list_tools
from toolchat.dialects.paths import is_within
from toolchat.sessions.markdown import write_fence, write_line
from toolchat.util.masking import MASK, Masker, is_secret_name

RULE = "smallest-request"

_USER_IN_URL = re.compile(r"(?<=://)[\w.~%:!$&*+,;=-]{1,500}(?=@)")
_QUERY_PARAMETER = re.compile(r"(?<=[?&])([\w.-]{1,100})=(\[masked key\]|[^\s&#\"'\\<>)]+)")
_TEXT_WARNING = (
    "Known keys, credentials and secrets in URLs are masked. The text of the messages and tools "
    "that remain is not, so read it before you post this."
)


class Redactor(Masker):
    """Masks the keys that toolchat knows, those in the original body, and those in any URL."""

    def __init__(self, masker: Masker, original: Json) -> None:
        super().__init__({})
        self._masker = masker
        tools = [entry for _, entry in list_tools(original)]
        for key in list_credentials(original | {"tools": tools}):
            self.add(key)
        settings = {
            key: value
            for key, value in original.items()
            if key not in (*HISTORY_FIELDS, *TOOL_LISTS)
        }
        for key in _list_named_secrets(settings):
            self.add(key)

    def mask(self, text: str) -> str:
        text = _USER_IN_URL.sub(MASK, super().mask(self._masker.mask(text)))
        return _QUERY_PARAMETER.sub(_mask_parameter, text)

    def find_safe_cut(self, text: str) -> int:
        return min(self._masker.find_safe_cut(text), super().find_safe_cut(text))


def diagnose_causes(search: Search, faults: list[Diagnosis]) -> list[Diagnosis]:
    """Make a finding of each cause, or one of the failure itself if there is none.

    `faults` are what the rules find in the smallest request.
    """
    causes = search.causes
    failure = search.failure
    if causes:
        return [
            _find_broken_rule(cause, search, faults) or _diagnose_cause(cause, causes, failure)
            for cause in causes
        ]
    named = search.find_named_field() if search.is_done else None
    if named is not None:
        problem = f"Even the barest request fails, and the error names {named.label}."
        fix = "Change its value."
    elif search.is_done:
        problem = "Even the barest request fails."
        fix = "Check the model's name, the server's address and its log."
    else:
        problem = "Shrinking ended before it had found the cause."
        fix = "Shrink again, with a larger budget if that ran out."
    diagnosis = Diagnosis(
        culprit=failure.culprit,
        rule=RULE,
        problem=f"{problem} {failure.text}",
        fix=failure.fix or fix,
        pointer=write_pointer(*named.path) if named else "",
    )
    return [diagnosis]


def join_with_streaming(differs: Diagnosis, cause: Diagnosis) -> Diagnosis:
    """A request that works the other way is sound, so its cause only sets the fault off."""
    is_said = differs.problem in cause.problem
    problem = cause.problem if is_said else f"{differs.problem} {cause.problem}"
    return replace(differs, problem=problem, pointer=cause.pointer)


def write_report(
    *,
    facts: dict[str, str],
    failure: Failure | None,
    sentences: list[str],
    diagnoses: list[Diagnosis],
    curl: str,
) -> str:
    """Write Markdown in which nothing that a server or a model has said is read as markup."""
    facts = facts | {"Shrunk by": f"toolchat {__version__}"}
    blocks = ["\n".join(f"- {name}: {write_line(value)}" for name, value in facts.items())]
    if failure is not None:
        blocks += ["## What happens", write_fence(failure.text, "text")]
    blocks += ["## What was found", write_line(" ".join(sentences))]
    if diagnoses:
        said_above = f" {failure.text}" if failure else ""
        problems = [each.problem.removesuffix(said_above) for each in diagnoses]
        blocks.append(write_fence("\n".join(problems), "text"))
    blocks += ["## To reproduce", write_fence(curl, "sh"), _TEXT_WARNING]
    return "\n\n".join(blocks) + "\n"


def _find_broken_rule(cause: Cause, search: Search, faults: list[Diagnosis]) -> Diagnosis | None:
    """A call is needed because it lacks its result, say, and then removing it is no fix."""
    if cause.is_crowd or not search.failure.is_refusal:
        return None
    for fault in faults:
        path = search.best.locate(follow(search.best.body, fault.pointer)[0])
        if is_within(path, cause.extent):
            problem = f"{fault.problem} {search.failure.text}"
            return replace(fault, problem=problem, pointer=write_pointer(*path))
    return None


def _diagnose_cause(cause: Cause, causes: list[Cause], failure: Failure) -> Diagnosis:
    others = [
        f"{each.label} at {write_pointer(*each.path)}" for each in causes if each is not cause
    ]
    company = f", along with {' and '.join(others)}" if others else ""
    if cause.is_crowd:
        fix = "Send fewer or smaller ones, since leaving out any one that was tried ended it."
    elif others:
        fix = "Remove or change any one of them."
    else:
        fix = "Remove or change it."
    return Diagnosis(
        culprit=failure.culprit,
        rule=RULE,
        problem=f"The failure needs {cause.label}{company}. {failure.text}",
        fix=failure.fix or fix,
        pointer=write_pointer(*cause.path),
    )


def _list_named_secrets(value: Any) -> Iterator[str]:
    """A gateway such as LiteLLM takes a provider's key, or headers, in the body."""
    if isinstance(value, list):
        for each in value:
            yield from _list_named_secrets(each)
    elif isinstance(value, dict):
        for name, each in value.items():
            if isinstance(each, str) and is_secret_name(name):
                yield each
            yield from _list_named_secrets(each)


def _mask_parameter(found: re.Match[str]) -> str:
    return f"{found[1]}={MASK}" if is_secret_name(found[1]) else found[0]
