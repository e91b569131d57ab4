"""Decides whether a request is sent again, and after how long."""

import random
import socket
import ssl
from dataclasses import dataclass

import httpx2

from toolchat.providers.refusal import RefusalError
from toolchat.util.network.failures import find_cause

MAX_RETRIES = 3
MAX_WAIT_SECONDS = 120
_FIRST_WAIT_SECONDS = 0.5


@dataclass(frozen=True)
class Retry:
    cause: str
    number: int
    seconds: float

    def __str__(self) -> str:
        return f"{self.cause}; retry {self.number} of {MAX_RETRIES} in {self.seconds:.1f} s."


def plan_after_refusal(refusal: RefusalError, headers: httpx2.Headers, number: int) -> Retry | None:
    """Plan the retry with this number, which counts from 1, or return None to give up."""
    # OpenAI and Anthropic can overrule a status with this header.
    servers_verdict = headers.get("x-should-retry")
    if servers_verdict == "false" or not (refusal.may_pass or servers_verdict == "true"):
        return None
    seconds = refusal.wait_seconds or _back_off(number)
    if number > MAX_RETRIES or seconds > MAX_WAIT_SECONDS:
        return None
    if refusal.status in (413, 429):
        return Retry("Rate limited", number, seconds)
    return Retry(f"The server answered {refusal.status}", number, seconds)


def plan_after_failure(error: BaseException, number: int, *, has_answered: bool) -> Retry | None:
    """Plan a retry of a request that got no answer. `has_answered` says that an earlier one did."""
    if number > MAX_RETRIES or not _may_pass(error, has_answered):
        return None
    return Retry("No answer from the server", number, _back_off(number))


def _may_pass(error: BaseException, has_answered: bool) -> bool:
    if isinstance(error, httpx2.ProxyError | httpx2.ConnectError) and has_answered:
        # The way has worked before, so this is likely a gap in the network.
        return find_cause(error, ssl.SSLCertVerificationError) is None
    if isinstance(error, httpx2.ConnectError):
        # A server may be starting, but a name, a proxy or a certificate stays wrong.
        is_lasting = find_cause(error, socket.gaierror) or find_cause(error, ssl.SSLError)
        return not is_lasting and find_cause(error, OSError) is not None
    return isinstance(error, httpx2.NetworkError | httpx2.RemoteProtocolError)


def _back_off(number: int) -> float:
    # Chance keeps many clients from coming back at the same moment.
    return _FIRST_WAIT_SECONDS * 2.0 ** (number - 1) * random.uniform(0.75, 1)
