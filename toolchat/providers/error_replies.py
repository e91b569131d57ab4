"""Reads an HTTP response that is not a model's reply."""

import html
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

import httpx2

from toolchat.dialects.errors import error_message
from toolchat.providers.refusal import RefusalError, parse_body
from toolchat.providers.refusal_words import UNKNOWN_PATH

_MAX_READ_CHARS = 20_000
_WEB_PAGE = re.compile(r"[\ufeff\s]*<(!doctype|!--|\?xml|html|head|body|h1)", re.IGNORECASE)
_TITLE = re.compile(r"<title[^<>]*>([^<]+)", re.IGNORECASE)
_TAG = re.compile(r"<[^<>]*>")

_NUMBER = r"\d{1,9}(?:\.\d+)?"
# Gemini's wait is in its RetryInfo. Groq, OpenAI and Azure put theirs in the sentence too.
_RETRY_INFO = re.compile(rf'"retryDelay\\*":\s*\\*"({_NUMBER})s')
_STATED_WAIT = re.compile(
    rf"\b(?:try again|retry) (?:in|after) ((?:{_NUMBER} ?(?:ms|h|m|seconds?|s) ?){{1,3}})(?![a-z])",
    re.IGNORECASE,
)
_WAIT_PART = re.compile(rf"({_NUMBER}) ?(ms|h|m|s)")
_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def read_refusal(response: httpx2.Response, body: str) -> RefusalError:
    refusal = RefusalError(
        response.status_code, _read_message(body or response.reason_phrase), body
    )
    refusal.wait_seconds = _read_wait_header(response.headers)
    if refusal.wait_seconds is None:
        refusal.wait_seconds = _read_wait_in_body(body[:_MAX_READ_CHARS])
    return refusal


def is_web_page(body: str) -> bool:
    return _WEB_PAGE.match(body) is not None


def is_json(body: str) -> bool:
    return isinstance(parse_body(body), dict | list)


def denies_path(body: str) -> bool:
    """LM Studio and some gateways answer 200 to a path that they lack, and say so in JSON."""
    data = parse_body(body)
    if not isinstance(data, dict):
        return False
    error = data.get("error") or data.get("detail") or data.get("msg")
    return bool(error) and UNKNOWN_PATH.are_in(error_message(error))


def _read_message(body: str) -> str:
    if is_web_page(body):
        return error_message(_read_web_page(body[:_MAX_READ_CHARS]))
    data = parse_body(body)
    if data is None:
        return error_message(body)

    message = error_message(data)
    parameter = _read_parameter(data)
    if parameter and parameter not in message:
        return f"{message} (parameter {parameter})"
    return message


def _read_web_page(page: str) -> str:
    """Return the title, unless it is as empty as the "Error" above Express's "Cannot POST"."""
    title = _TITLE.search(page)
    if title is not None and title[1].strip().lower() not in ("", "error"):
        return html.unescape(title[1])
    return html.unescape(_TAG.sub(" ", page)).strip() or "a web page"


def _read_parameter(data: object) -> str:
    if isinstance(data, dict):
        data = data.get("error", data)
    if isinstance(data, dict) and data.get("param"):
        return error_message(data["param"])
    return ""


def _read_wait_header(headers: Mapping[str, str]) -> float | None:
    milliseconds = headers.get("retry-after-ms", "")
    if re.fullmatch(_NUMBER, milliseconds):
        return float(milliseconds) / 1000
    seconds_or_date = headers.get("retry-after", "")
    if re.fullmatch(_NUMBER, seconds_or_date):
        return float(seconds_or_date)
    try:
        return max(parsedate_to_datetime(seconds_or_date).timestamp() - time.time(), 0)
    except (ValueError, OverflowError):
        return None


def _read_wait_in_body(body: str) -> float | None:
    retry_info = _RETRY_INFO.search(body)
    if retry_info is not None:
        return float(retry_info[1])
    stated = _STATED_WAIT.search(body)
    if stated is None:
        return None
    parts = _WAIT_PART.findall(stated[1].lower())
    return sum(float(number) * _UNIT_SECONDS[unit] for number, unit in parts)
