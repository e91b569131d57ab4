"""The tests on paths that both the gate and a tool that walks folders apply."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePath

SECRET_FOLDERS = frozenset(
    {".ssh", ".aws", ".gnupg", ".kube", ".azure", ".secrets", ".password-store"}
)

# No file system takes a longer name, and the patterns below are quick only on short ones.
_MAX_NAME_CHARS = 255

# Every secret name has one of these in it. Looking for them first spares most names the rest.
_HINT = re.compile(
    r"env|id_|\.p[1efgpy8]|key|jks|kdbx|rc|credentials|secret|account|adminsdk|token|\.tf"
    r"|htpasswd|cfg|\.my|\.boto|\.dev|kubeconfig"
)
_SECRET_NAME = re.compile(
    r"""
    ([.\#~$]|\._|copy\ (\(\d+\)\ )?of\ )*                     # What editors put before a name
    ( \.(env|envrc|flaskenv|dev\.vars|secrets?)([-_.\ ].*)?
    | .+\.env([-_.](?!(.*\.)?([cm]?[jt]sx?|py|rb|go|rs|sh|md|rst|html)\b).*)?  # Not app.env.ts
    | id_(rsa|dsa|ecdsa|ed25519).*
    | ssh_host_\w+_key
    | .+\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx)
    | .+\.(tfstate|tfvars)(\.json)?
    | \.(netrc|npmrc|pypirc|pgpass|git-credentials|htpasswd|dockercfg)([-_.\ ].*)?
    | \.(s3cfg|boto|my\.cnf|vault-token|terraformrc) | _netrc | htpasswd
    | (.*\.)?kubeconfig(\.ya?ml)?
    | credentials | secrets\.txt | token\.json
    | (.*[-_.\ ])?(credentials|secrets?)([-_.\ (\d].*)?
      \.(json|ya?ml|toml|ini|cfg|conf|properties|csv|xml)
    | .*(service[-_]?account|firebase-adminsdk).*\.json
    )
    """,
    re.VERBOSE | re.DOTALL,
)
_PUBLIC_NAME = re.compile(
    r"\A(?!.*id_[rde]).*[-_.](example|sample|template|tmpl|dist|schema)"
    r"(\.(json|ya?ml|toml|ini|properties))?\Z"
    r"|\Aid_.*\.pub\Z"
)
# What editors, file managers and people put after the name of a copy.
_COPY_SUFFIX = re.compile(
    r"""
    ( [-_.\ ~\#] | \d+ | \(\d+\) | \([^()]*copy[^()]*\)
    | [-_.\ ](bac?k|backup|bkp?|old|orig|original|saved?|copy|te?mp|new|prev|previous|disabled)
    | [-_.](local|dev|development|staging|prod|production)
    | \.(sw[a-p]|un|rej|txt|gz|rpmsave|rpmnew|dpkg)
    )\Z
    """,
    re.VERBOSE,
)
# These are secret only in the folder that they are listed under.
_SECRET_NAME_IN_FOLDER = {
    ".docker": re.compile(r"[.#]?config\b.*\.json|[.#]?config\.json.*"),
    "gh": re.compile(r"[.#]?hosts\.yml.*"),
}


def fold(text: str) -> str:
    """Spell a path or a pattern so that letter case and the form of accents make no difference."""
    return unicodedata.normalize("NFC", text).lower()


def is_secret_name(name: str) -> bool:
    """Tell whether files of this name usually hold credentials, or are copies of such a file."""
    name = name.lower()
    if len(name) > _MAX_NAME_CHARS or not _HINT.search(name):
        return False
    # A copy of a template is no template: people fill one in as .env.example.prod.
    if _PUBLIC_NAME.search(name):
        return False
    return any(map(_SECRET_NAME.fullmatch, _list_originals(name)))


def is_secret_folder_name(name: str) -> bool:
    """Tell whether a folder of this name holds credentials, or is a copy of such a folder."""
    if not name.startswith(".") or len(name) > _MAX_NAME_CHARS:
        return False
    return not SECRET_FOLDERS.isdisjoint(_list_originals(name.lower()))


def is_secret(path: PurePath | str) -> bool:
    """Tell whether a path has a secret name, or lies in a folder of credentials.

    A string has forward slashes, and is much quicker to judge.
    """
    text = path if isinstance(path, str) else path.as_posix()
    folder, _, name = text.rpartition("/")
    if is_secret_name(name) or is_secret_folder_name(name) or _is_in_secret_folder(folder):
        return True
    secret_here = _SECRET_NAME_IN_FOLDER.get(folder.rpartition("/")[2].lower())
    return secret_here is not None and secret_here.fullmatch(name.lower()) is not None


@lru_cache(maxsize=64)
def _is_in_secret_folder(folder: str) -> bool:
    return any(map(is_secret_folder_name, folder.split("/")))


def _list_originals(name: str) -> Iterator[str]:
    """Yield the name, and each name that it could be a copy of: a.old~, a.old, a."""
    yield name
    while suffix := _COPY_SUFFIX.search(name):
        name = name[: suffix.start()]
        yield name


@dataclass(frozen=True)
class PathFilter:
    """A deny rule's pattern, as the gate has compiled it. A host knows nothing of rule syntax."""

    regex: str
    """It is for paths as `fold` spells them."""
    absolute: bool
    """The regex is for absolute paths, not for paths from the workspace."""

    def matches(self, path: Path, workspace: Path) -> bool:
        """Tell whether the path, or a folder above it, matches."""
        if not self.absolute:
            path = path.relative_to(workspace)
        return self.matches_text(path.as_posix())

    def matches_text(self, path: str) -> bool:
        """Do the same for a path with forward slashes, which is absolute if the filter is."""
        return _compile_filter(self.regex, self.absolute).match(fold(path)) is not None


@lru_cache(maxsize=1024)
def _compile_filter(regex: str, absolute: bool) -> re.Pattern[str]:
    """Return a regex that matches the start of each path that the filter covers."""
    root = "/" if absolute else "."
    if re.fullmatch(regex, root, re.DOTALL):
        return re.compile("")
    return re.compile(rf"(?:{regex})(?:/|\Z)", re.DOTALL)
