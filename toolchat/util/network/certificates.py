"""Loads the certificates that servers are checked against."""

import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import httpx2


@dataclass(frozen=True)
class Certificates:
    given: ssl.SSLContext | None = None
    """This is None if they are the system's."""
    variable: str = ""
    """This variable named the certificates."""
    problem: str = ""
    """If the variable names none, this says so, and the context trusts nobody."""

    @cached_property
    def context(self) -> ssl.SSLContext:
        """The system's certificates take 3 MB, so they load on first use. That blocks."""
        return self.given or httpx2.create_ssl_context(trust_env=False)


def load_certificates(variables: Mapping[str, str]) -> Certificates:
    """A mistake is kept for later, since a server without TLS can still be used. This blocks."""
    if variables.get("SSL_CERT_FILE"):
        return _load_file(variables["SSL_CERT_FILE"])
    if variables.get("SSL_CERT_DIR"):
        return _load_folders(variables["SSL_CERT_DIR"])
    return Certificates()


def _load_file(path: str) -> Certificates:
    try:
        return Certificates(ssl.create_default_context(cafile=path), "SSL_CERT_FILE")
    except ssl.SSLError:
        fault = "holds no certificate in PEM form"
    except OSError as error:
        fault = f"cannot be read ({error.strerror})"
    return _trust_nobody("SSL_CERT_FILE", path, fault)


def _load_folders(paths: str) -> Certificates:
    if not any(Path(path).is_dir() for path in paths.split(":")):
        return _trust_nobody("SSL_CERT_DIR", paths, "is not a folder")
    return Certificates(ssl.create_default_context(capath=paths), "SSL_CERT_DIR")


def _trust_nobody(variable: str, path: str, fault: str) -> Certificates:
    problem = f"{variable} names {path}, which {fault}. Correct the variable, or unset it."
    return Certificates(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), variable, problem)
