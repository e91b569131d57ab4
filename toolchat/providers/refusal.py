"""A request that the server has refused, and what that means for the user."""

import json
import math
import re
from functools import cached_property

from toolchat.core.errors import ToolchatError
from toolchat.providers import refusal_words as words
from toolchat.util.urls import mask_url

OVERFLOW_REMEDY = (
    "Even the latest turn alone is too long; "
    "send less, choose a larger model, switch tools off or lower limits.turn_chars."
)

_ASK_THE_DOCTOR = "`toolchat doctor` shows which features this server accepts."
_LIMIT_AND_REQUEST = re.compile(r"\bLimit (\d{1,12}), (?:Used \d{1,12}, )?Requested (\d{1,12})")
_OVERLOADED = 529
# These mean that the server lacks a method or a version of HTTP.
_LASTING_SERVER_FAULTS = (501, 505)


class RefusalError(ToolchatError):
    """The server answered with an error. `message` is the sentence found in its `body`."""

    def __init__(self, status: int, message: str, body: str) -> None:
        super().__init__(status, message, body)
        self.status = status
        self.message = message
        self.body = body
        self.wait_seconds: float | None = None
        """The server has asked for this wait before another request."""
        self.route_remedy = ""
        """A transport says here what to do, if the request never reached the model's API."""

    def __str__(self) -> str:
        sentence = f"The server answered {self.status}: {self.message.rstrip('.')}."
        return f"{sentence} {self.route_remedy}".rstrip()

    @property
    def is_overflow(self) -> bool:
        """The request does not fit the context window."""
        if self.status == 413:
            return not self._is_rate_limit
        return self.status in (400, 422, 500) and words.mentions_overflow(self._words)

    @property
    def refuses_tools(self) -> bool:
        """The model or the server has no native tools."""
        return words.NO_TOOLS.are_in(self.message) and not self._says(words.NO_STREAMED_TOOLS)

    @property
    def is_key_refused(self) -> bool:
        """A 403 can also be about a model, a region, the prompt or a proxy on the way."""
        if self.status == 403:
            return self._says(words.BAD_KEY)
        if self.status == 400:  # Gemini and xAI use this status.
            return self._says(words.BAD_API_KEY)
        return self.status == 401

    @property
    def is_access_denied(self) -> bool:
        """Another key might help, whether or not this one is at fault."""
        return self.status == 403 or self.is_key_refused

    @property
    def is_account_problem(self) -> bool:
        """The key, the credit or a rate limit is at fault, so no other request would do better."""
        return self.is_access_denied or self._is_rate_limit or self._is_out_of_quota

    @property
    def is_unknown_path(self) -> bool:
        """The server has nothing at this path, whichever model is asked for."""
        if self.status == 405:
            return True
        if self.status != 404 or not words.UNKNOWN_PATH.are_in(self.message):
            return False
        # A path that is repeated in the message may be /models.
        return not words.MODEL.are_in(words.UNKNOWN_PATH.remove_from(self.message))

    @property
    def lacks_model(self) -> bool:
        if self._says(words.FEATURE_OF_MODEL):
            return False
        return self._says(words.MODEL) and self._says(words.MISSING)

    @property
    def may_name_a_field(self) -> bool:
        """Servers use this status to reject one field, which the request might do without."""
        return self.status in (400, 404, 422, 500) and not self._is_beside_the_request

    @property
    def may_blame_content(self) -> bool:
        """The same history would be refused again, and the server has named no known cause."""
        blames_tools = self.refuses_tools or self._says(words.NO_STREAMED_TOOLS)
        has_known_cause = self.is_overflow or blames_tools or self._is_beside_the_request
        return self.status in (400, 415, 422) and not has_known_cause

    @property
    def may_pass(self) -> bool:
        """The very same request may be accepted a little later."""
        if self._is_rate_limit:
            return not (self._is_out_of_quota or self._exceeds_rate_limit_alone)
        if self.status >= 500:
            return not (self.status in _LASTING_SERVER_FAULTS or self._blames_request)
        return self.status in (408, 409)

    @cached_property
    def _words(self) -> str:
        return words.read_words(self.body) or self.message

    def _says(self, phrases: words.Phrases) -> bool:
        return phrases.are_in(self._words)

    @property
    def _blames_request(self) -> bool:
        if self.is_overflow or self.refuses_tools:
            return True
        return self._says(words.BAD_REQUEST) or self._says(words.NO_STREAMED_TOOLS)

    @property
    def _is_beside_the_request(self) -> bool:
        return self.is_account_problem or bool(self.route_remedy)

    @property
    def _is_rate_limit(self) -> bool:
        # Groq answers 413 to a request that is past its tokens a minute.
        return self.status == 429 or (self.status == 413 and self._says(words.RATE_LIMIT))

    @property
    def _exceeds_rate_limit_alone(self) -> bool:
        counts = _LIMIT_AND_REQUEST.search(self.message)
        if counts is None:
            return self.status == 413
        return int(counts[2]) > int(counts[1])

    @property
    def _is_out_of_quota(self) -> bool:
        if self.status not in (400, 403, 429):
            return self.status == 402
        if self.status == 400 and self._says(words.SCHEMA):
            return False
        if self.status == 429 and self._says(words.DAILY_QUOTA):
            return True
        return self._says(words.NO_CREDIT) or self._says(words.SPENDING_LIMIT)

    def explain(self, *, url: str, model: str, key_advice: str) -> str:
        """Say what the server answered, and what the user can do about it."""
        if self.route_remedy:
            return str(self)
        advice = self.advise(url=url, model=model, key_advice=key_advice)
        return f"{self} {advice or _ASK_THE_DOCTOR}"

    def advise(self, *, url: str, model: str, key_advice: str) -> str:
        """Say what the user can do, or nothing if the server's words name no known cause."""
        if self.is_account_problem:
            return self._advise_on_account(model, key_advice)
        return self._advise_on_request(mask_url(url), model)

    def _advise_on_account(self, model: str, key_advice: str) -> str:
        if self.is_key_refused:
            return key_advice
        if self._says(words.DAILY_QUOTA):
            return (
                "The day's quota is used up, or the plan has none for this model. "
                "Choose another with --model, raise the plan, or try again tomorrow."
            )
        if self._says(words.SPENDING_LIMIT):
            return "The account has reached its spending limit; raise that, or use another key."
        if self._is_out_of_quota:
            return "Waiting will not help; add credit to the account, or use another key."
        if self.is_access_denied:
            return f"Check that the account may use {model!r} and send this request. {key_advice}"
        if self._exceeds_rate_limit_alone:
            return (
                "This one request is past the account's rate limit, so waiting will not help. "
                "Switch tools off, start a new session, choose another model or raise the plan."
            )
        if self.wait_seconds:
            return f"This is a rate limit; try again in {_write_wait(self.wait_seconds)}."
        return "Check the account's credit and rate limits, then try again."

    def _advise_on_request(self, url: str, model: str) -> str:
        if self._says(words.NO_TOOL_PARSER):
            return "Restart the server with what it names, or use text markers with --api text."
        if self.refuses_tools:
            return "This model or server takes no native tools; use text markers with --api text."
        if self._says(words.NO_STREAMED_TOOLS):
            return "This model takes tools only if its reply is not streamed; use --no-stream."
        if self.is_overflow:
            return OVERFLOW_REMEDY
        if self._says(words.TOO_MANY_TOOLS):
            return (
                "The tools together may be too much for this server. "
                "Send fewer: switch some off in /tools, or use --no-builtin."
            )
        if self._says(words.NO_PROVIDER):
            return (
                f"No provider of {model!r} takes all that the request holds. Leave out an option, "
                "such as a forced tool, the effort or a field from --set, or choose another model."
            )
        if self._says(words.NO_PROVIDER_FOR_POLICY):
            return "Change the account's privacy settings, or choose another model with --model."
        if self._says(words.OTHER_API):
            return "This model needs another API; choose that with --api."
        if self._says(words.API_VERSION):
            return "End the base URL in ?api-version= and a version that the server has."
        if self._says(words.NO_DEPLOYMENT):
            return f"Check the deployment's name: in {url} if it has one there, else in --model."
        if self.status == 404 and not self._says(words.MODEL):
            return f"Check the base URL {url}, and that the model {model!r} is served there."
        if self.status == 404 or self.lacks_model:
            return (
                f"Check that the model {model!r} is served at {url}, "
                "or choose another with --model."
            )
        if self.status == _OVERLOADED:
            return "The server is overloaded; try again later, or choose another model."
        if self.status >= 500 and not self._blames_request:
            return "The fault is the server's; try again later."
        return ""


def _write_wait(seconds: float) -> str:
    if seconds <= 120:
        return f"{math.ceil(seconds)} s"
    return f"{math.ceil(seconds / 60)} minutes"


def parse_body(body: str) -> object:
    """Return None if a response's body is not JSON."""
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None
