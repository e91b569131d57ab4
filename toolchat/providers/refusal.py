"""A request that the server has refused, and what that means for the user."""

import re

from toolchat.core.errors import ToolchatError

OVERFLOW_REMEDY = (
    "Even the latest turn alone is too long; "
    "send less, choose a larger model, switch tools off or lower limits.turn_chars."
)

# Servers agree on no error codes, so these go by their words.
_OVERFLOW = re.compile(
    "|".join(
        [
            r"context[ _-]?(length|window|size)",
            r"maximum context",
            r"too many tokens",
            r"(prompt|input) is too long",
            r"input token count",
            r"reduce the length",
        ]
    ),
    re.IGNORECASE,
)
_NO_TOOLS = re.compile(
    "|".join(
        [
            r"not support (tool|function)",
            r"(tools?|tool use|tool calling|function calling)\W+(is |are )?(not |un)supported",
            r"no endpoints found that support tool",
            r"enable-auto-tool-choice",
            r"tools param requires",
            r"(unrecognized|unknown|unsupported)[\w ]*(argument|parameter|field)[\w ]*\W+tools\b",
        ]
    ),
    re.IGNORECASE,
)
_BAD_KEY = re.compile(
    "|".join(
        [
            r"(invalid|incorrect|expired|revoked)[ _](api[ _]?)?key\b",
            r"key[ _]((is|was|has|been|reported|as) )*(invalid|not valid|expired|revoked|leaked)",
        ]
    ),
    re.IGNORECASE,
)


def mentions_overflow(text: str) -> bool:
    """Tell whether a server's words say that the request does not fit the context window."""
    return _OVERFLOW.search(text) is not None


class RefusalError(ToolchatError):
    """The server answered with an HTTP error. `message` is the sentence found in its `body`."""

    def __init__(self, status: int, message: str, body: str) -> None:
        super().__init__(status, message, body)
        self.status = status
        self.message = message
        self.body = body

    def __str__(self) -> str:
        return f"The server answered {self.status}: {self.message.rstrip('.')}."

    @property
    def is_overflow(self) -> bool:
        """The request does not fit the context window."""
        if self.status == 413:
            return True
        return self.status in (400, 422, 500) and mentions_overflow(self.body)

    @property
    def refuses_tools(self) -> bool:
        """The model or the server has no native tools."""
        return _NO_TOOLS.search(self.message) is not None

    @property
    def is_key_refused(self) -> bool:
        """A 403 can also be about a model, a region, the prompt or a proxy on the way."""
        if self.status == 403:
            return _BAD_KEY.search(self.message) is not None
        return self.status == 401

    @property
    def is_access_denied(self) -> bool:
        """Another key might help, whether or not this one is at fault."""
        return self.status in (401, 403)

    @property
    def is_account_problem(self) -> bool:
        """The key, the credit or a rate limit is at fault, so no other request would do better."""
        return self.is_access_denied or self._is_out_of_quota

    @property
    def may_name_a_field(self) -> bool:
        """Servers use this status to reject one field, which the request might do without."""
        return self.status in (400, 404, 422, 500)

    @property
    def may_blame_content(self) -> bool:
        """The same history would be refused again, and the server has named no known cause."""
        return self.status in (400, 415, 422) and not (self.is_overflow or self.refuses_tools)

    @property
    def _is_out_of_quota(self) -> bool:
        return self.status in (402, 429)

    def explain(self, *, url: str, model: str, key_advice: str) -> str:
        """Say what the server answered, and what the user can do about it."""
        remedy = self._remedy(url, model, key_advice)
        return f"{self} {remedy}"

    def _remedy(self, url: str, model: str, key_advice: str) -> str:
        if self.is_key_refused:
            return key_advice
        if self.is_access_denied:
            return f"Check that the account may use {model!r} and send this request. {key_advice}"
        if self.refuses_tools:
            return "This model or server takes no native tools; use text markers with --api text."
        if self.is_overflow:
            return OVERFLOW_REMEDY
        if self.status == 404 or "model" in self.message.lower():
            return (
                f"Check that the model {model!r} is served at {url}, "
                "or choose another with --model."
            )
        if self._is_out_of_quota:
            return "Check the account's credit and rate limits, then try again."
        if self.status >= 500:
            return "The fault is the server's; try again later."
        return "`toolchat doctor` shows which features this server accepts."
