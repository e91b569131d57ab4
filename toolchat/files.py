"""Reading, replacing and classifying files."""

import errno
import os
import re
import shutil
from pathlib import Path, PurePath

from toolchat.errors import ConfigError
from toolchat.system import copy_ownership

_SECRET_NAME = re.compile(
    r"\.env(rc)?|\.env\.(?!(.*\.)?(example|sample|template|dist)$).+|.+\.env"
    r"|id_(rsa|dsa|ecdsa|ed25519)(?!.*\.pub$).*|.+\.(pem|key|p12|pfx|ppk|jks|keystore)"
    r"|\.(netrc|npmrc|pypirc|pgpass|git-credentials)|credentials(\.json|\.toml)?",
    re.IGNORECASE,
)
SECRET_FOLDERS = frozenset({".ssh", ".aws", ".gnupg", ".kube", ".azure"})


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.fullmatch(name))


def is_secret(path: PurePath) -> bool:
    return is_secret_name(path.name) or any(part.lower() in SECRET_FOLDERS for part in path.parts)


def replace_file(path: Path, data: bytes) -> None:
    """Write a file all at once or not at all, keeping its permissions, owner and extended attributes."""
    if path.exists() and not os.access(path, os.W_OK):  # A rename would ignore that.
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".toolchat-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if path.exists():
                copy_ownership(path, draft)
                shutil.copystat(path, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.utime(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_user_text(path: Path) -> str:
    """A text file that the user wrote, with or without a BOM, with any line endings."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from None


def path_matches(pattern: str, path: str) -> bool:
    """Match a whole path: `*` and `?` stay within a name, `**` crosses folders, `[*]` is a star."""
    wildcards = {"**/": "(?:.*/)?", "/**": "(?:/.*)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    tokens = re.findall(r"\*\*/|/\*\*$|\*\*|\[[*?\[]\]|.", pattern, re.DOTALL)
    literal = (token[1] if len(token) == 3 else token for token in tokens)
    parts = (wildcards.get(token) or re.escape(text) for token, text in zip(tokens, literal, strict=True))
    return bool(re.fullmatch("".join(parts), path, re.DOTALL))


def path_forbidden(pattern: str, path: Path, workspace: Path) -> bool:
    """The wider match of a deny rule: any letter case, all below a folder, a bare name at any depth."""
    pattern = pattern.removeprefix("./").rstrip("/").lower()
    if "/" not in pattern:
        pattern = f"**/{pattern}"
    place = path if pattern.startswith("/") else path.relative_to(workspace)
    return any(path_matches(pattern, each.as_posix().lower()) for each in (place, *place.parents))
