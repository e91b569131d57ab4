"""Says why a request got no answer, whose fault that is, and what to do about it."""

import socket
import ssl
from typing import TypeVar

import httpx2

from toolchat.util.network.certificates import Certificates
from toolchat.util.network.proxies import Proxy
from toolchat.util.text import one_line

_Cause = TypeVar("_Cause", bound=BaseException)

# These are OpenSSL's X509_V_ERR codes.
_NOT_YET_VALID = 9
_EXPIRED = 10
_NAME_MISMATCHES = (62, 64)

# OpenSSL gives these reasons when the answer to its greeting is not TLS at all.
_NOT_TLS_REASONS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE", "PACKET_LENGTH_TOO_LONG")
_MAX_CAUSES = 20


def find_cause(error: BaseException, kind: type[_Cause]) -> _Cause | None:
    """Return the nearest error of this kind among an error and those that led to it."""
    cause: BaseException | None = error
    for _ in range(_MAX_CAUSES):
        if cause is None or isinstance(cause, kind):
            return cause
        cause = cause.__cause__ or cause.__context__
    return None


def explain_failure(
    error: httpx2.TransportError,
    url: httpx2.URL,
    proxy: Proxy | None,
    certificates: Certificates,
) -> str:
    """Explain a failure that came before the head of any response."""
    server = url.netloc.decode()
    tls_error = find_cause(error, ssl.SSLError)
    # A socket that is still waiting reports that as an SSLError too.
    if tls_error is not None and not isinstance(error, httpx2.TimeoutException):
        peer = _name_tls_peer(url, proxy)
        if isinstance(tls_error, ssl.SSLCertVerificationError):
            return _explain_certificate(tls_error, peer, certificates)
        if tls_error.reason in _NOT_TLS_REASONS:
            return f"There is no TLS at {peer}. Start that address with http://, or check its port."
        if tls_error.reason and proxy is None and isinstance(error, httpx2.ConnectError):
            return f"TLS failed with {peer} ({tls_error.reason}). Check the address and its port."

    if proxy is not None:
        return _explain_proxy(error, url, proxy)
    if find_cause(error, socket.gaierror):
        return (
            f"The name {url.host} is not found (DNS). "
            "Check the address, and whether it needs a VPN or a proxy."
        )
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
        return (
            f"The server cannot be reached at {server} ({_describe(error)}). "
            "Start it, or check its address."
        )

    remedy = "Check that the server is running."
    if url.scheme == "http":
        remedy = "If the server uses TLS, start its address with https://; if not, see its log."
    return f"{server} gave no HTTP answer ({_describe(error)}). {remedy}"


def advise_on_proxy(url: httpx2.URL, proxy: Proxy) -> str:
    return f"Check {proxy.source}, or add {url.host} to NO_PROXY to go round the proxy."


def _name_tls_peer(url: httpx2.URL, proxy: Proxy | None) -> str:
    server = url.netloc.decode()
    if proxy is None or proxy.url.scheme != "https":
        return server
    if url.scheme == "http":
        return str(proxy)
    # There are two handshakes, and the error does not say which one failed.
    return f"{proxy} or {server}"


def _explain_certificate(
    error: ssl.SSLCertVerificationError,
    peer: str,
    certificates: Certificates,
) -> str:
    subject = f"The certificate of {peer}"
    if error.verify_code == _EXPIRED:
        return f"{subject} has expired. Have it renewed, or check this machine's clock."
    if error.verify_code == _NOT_YET_VALID:
        return f"{subject} is not valid yet. Check this machine's clock."
    if error.verify_code in _NAME_MISMATCHES:
        return f"{subject} is for another name. Use that name in the address."

    remedy = "To trust your own or your company's authority, set SSL_CERT_FILE to its PEM file."
    if certificates.variable:
        remedy = f"Add its authority to those in {certificates.variable}, which alone are trusted."
    return f"{subject} is not trusted ({error.verify_message}). {remedy}"


def _explain_proxy(error: httpx2.TransportError, url: httpx2.URL, proxy: Proxy) -> str:
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
        fault = f"There is no connection through {proxy}"
    else:
        fault = f"The request to {url.netloc.decode()} failed at {proxy}"
    return f"{fault} ({_describe(error)}). {advise_on_proxy(url, proxy)}"


def _describe(error: httpx2.TransportError) -> str:
    if isinstance(error, httpx2.TimeoutException):
        return "timed out"
    if find_cause(error, socket.gaierror):
        return "the name is not found"
    return one_line(str(error), 120).rstrip(".") or "the connection was closed"
