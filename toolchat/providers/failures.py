"""A refused request: what it means, and what would get round it."""

import re
from dataclasses import dataclass, field
from typing import Any

from toolchat.errors import ToolchatError

_OVERFLOW = re.compile(
    r"context[ _-]?(length|window|size)|maximum context|too many tokens|(prompt|input) is too long"
    r"|input token count|reduce the length",
    re.IGNORECASE,
)
_NO_TOOLS = re.compile(
    r"not support (tool|function)|(tools?|tool use|tool calling|function calling)\W+(is |are )?(not |un)supported"
    r"|no endpoints found that support tool|enable-auto-tool-choice|tools param requires"
    r"|(unrecognized|unknown|unsupported)[\w ]*(argument|parameter|field)[\w ]*\W+tools\b",
    re.IGNORECASE,
)
_NO_MEDIA = re.compile(r"image|multimodal|vision|file_data|input_file", re.IGNORECASE)
# The word in the refusal, the text that shows we sent it, and the change to the profile that leaves it out.
_OPTIONAL: list[tuple[str, str, dict[str, Any]]] = [
    ("stream_options|include_usage", '"stream_options":', {"stream_usage": False}),
    ("parallel_tool_calls", '"parallel_tool_calls":', {"parallel": None}),
    ("allowed_tools", '"type":"allowed_tools"', {"allowed_tools": False}),
    ("tool.choice", '"tool_choice":', {"tool_choice": False}),
    (r"\bstrict\b|invalid schema for function", '"strict":true', {"strict": False}),
    ("reasoning.effort", '"reasoning_effort":', {"reasoning_effort": "", "chat_reasoning_effort": ""}),
    ("reasoning.effort", '"effort":', {"reasoning_effort": ""}),
    (r"summar|encrypted.content|\binclude\b|'reasoning'", '"include":', {"reasoning": False}),
    ("tool_search|defer_loading", '"defer_loading":', {"tool_search": False}),
    ("namespace", '"type":"namespace"', {"namespaces": False, "tool_search": False}),
    (r"\bcustom\b|grammar", '"type":"custom"', {"custom_tools": False}),
    (_NO_MEDIA.pattern, '"file_data":', {"files": False}),
    (_NO_MEDIA.pattern, '"image_url":', {"images": False}),
    (r"\bcontent\b", '"content":null', {"null_content": False}),
    (r"\bcontent\b", '"content":""', {"null_content": True}),
    ("reasoning_content", '"role":"assistant"', {"reasoning_on_every_message": True}),
]


def is_overflow(message: str) -> bool:
    return bool(_OVERFLOW.search(message))


@dataclass
class Refusal(ToolchatError):
    """An HTTP error from the server."""

    status: int
    message: str
    body: str = field(repr=False)

    @property
    def overflow(self) -> bool:
        return self.status == 413 or (self.status in (400, 422, 500) and is_overflow(self.body))

    @property
    def refuses_tools(self) -> bool:
        return bool(_NO_TOOLS.search(self.message))

    def workaround(self, sent: str, applied: dict[str, Any]) -> dict[str, Any]:
        """A change to the profile that leaves out the optional thing which the server named."""
        if self.status not in (400, 404, 422, 500):
            return {}
        for named, evidence, change in _OPTIONAL:
            untried = not change.keys() <= applied.keys()
            if untried and evidence in sent and re.search(named, self.message, re.IGNORECASE):
                return change
        return {}

    def explain(self, *, url: str, model: str, key_advice: str) -> str:
        if self.status in (401, 403):
            remedy = key_advice
        elif self.refuses_tools:
            remedy = "This model or server takes no native tools; use text markers with --api text."
        elif self.overflow:
            remedy = "Even the latest turn alone is too long; start a new session or lower limits.turn_chars."
        elif self.status == 404 or "model" in self.message.lower():
            remedy = f"Check that the model {model!r} is served at {url}, or choose another with --model."
        elif self.status in (402, 429):
            remedy = "Check the account's credit and rate limits, then try again."
        elif self.status >= 500:
            remedy = "The fault is the server's; try again later."
        else:
            remedy = "`toolchat doctor` shows which features this server accepts."
        return f"The server answered {self.status}: {self.message.rstrip('.')}. {remedy}"
