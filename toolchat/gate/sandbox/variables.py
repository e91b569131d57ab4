"""Tells which environment variables hold secrets."""

import re
from collections.abc import Collection, Mapping

# A name's words are parted by punctuation, digits and camelCase.
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_WORD = re.compile(
    r"""
      .*(TOKEN|SECRET|PASSWORD|PASSPHRASE|CREDENTIAL)S? | .*PASSWD      # Also PGPASSWORD
    | (API|APP|ACCESS|AUTH|SECRET|PRIVATE|MASTER|LICENSE|SIGNING|SSH)?KEYS?
    | (DB|SSH|SMTP)?PASS | PWD? | PAT | CREDS? | JWT | BEARER | COOKIES?
    | O?AUTH | AUTHORIZATION | DSN | WEBHOOK | CONNECTIONSTRING | MNEMONIC
    """,
    re.VERBOSE,
)
_SECRET_NAME = re.compile(
    r"BW_SESSION|OP_SESSION_.*|.*CONNECTION_STRING|OTEL_.*_HEADERS",
    re.IGNORECASE,
)
# These have such a word, but hold a place or a count.
_HARMLESS_NAME = re.compile(r"PWD|SSH_AUTH_SOCK|(.*_)?(MAX|MIN|NUM)_(.*_)?TOKENS", re.IGNORECASE)
_SECRET_VALUE = re.compile(
    r"""
      ://[^\s/:]*:[^\s/]+@                  # An address with a password
    | (^|[;?&\s])(password|pwd)=[^;&\s]     # A connection string
    | (^|\s)authorization:\ *\S
    | PRIVATE\ KEY-----
    """,
    re.IGNORECASE | re.VERBOSE,
)
_GIT_SETTING = re.compile(r"GIT_CONFIG_(COUNT|KEY_\d+|VALUE_\d+)")


def list_withheld(variables: Mapping[str, str], passed: Collection[str]) -> list[str]:
    """Name the variables that a command must not see. The user has let those in `passed` by."""
    withheld = {
        name for name, value in variables.items() if name not in passed and _is_secret(name, value)
    }
    # Git does not start with only a part of its numbered settings.
    if any(map(_GIT_SETTING.fullmatch, withheld)):
        withheld.update(filter(_GIT_SETTING.fullmatch, variables))
    return sorted(withheld)


def _is_secret(name: str, value: str) -> bool:
    if _SECRET_VALUE.search(value):
        return True
    if _HARMLESS_NAME.fullmatch(name) or _GIT_SETTING.fullmatch(name):
        return False
    if _SECRET_NAME.fullmatch(name):
        return True
    return any(_SECRET_WORD.fullmatch(word.upper()) for word in _WORD.findall(name))
