"""The tests on paths that both the gate and a tool that walks folders apply."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePath

SECRET_FOLDERS = frozenset({".ssh", ".aws", ".gnupg", ".kube", ".azure"})

_SECRET_NAME = re.compile(
    r"""
      \.env(rc)?
    | \.env\.(?!(.*\.)?(example|sample|template|dist)$).+    # .env.local, not .env.example
    | .+\.env
    | id_(rsa|dsa|ecdsa|ed25519)(?!.*\.pub$).*               # An SSH key, not its public half
    | .+\.(pem|key|p12|pfx|ppk|jks|keystore)
    | \.(netrc|npmrc|pypirc|pgpass|git-credentials)
    | credentials(\.json|\.toml)?
    """,
    re.IGNORECASE | re.VERBOSE,
)


def is_secret_name(name: str) -> bool:
    """Tell whether files of this name usually hold credentials."""
    return _SECRET_NAME.fullmatch(name) is not None


def is_secret(path: PurePath) -> bool:
    """Tell whether a path has a secret name, or lies in a folder of credentials."""
    if is_secret_name(path.name):
        return True
    return any(part.lower() in SECRET_FOLDERS for part in path.parts)


@dataclass(frozen=True)
class PathFilter:
    """A deny rule's pattern, as the gate has compiled it. A host knows nothing of rule syntax."""

    regex: str
    absolute: bool
    """The regex is for absolute paths, not for paths from the workspace."""

    def matches(self, path: Path, workspace: Path) -> bool:
        """Tell whether the path, or a folder above it, matches in lower case."""
        if not self.absolute:
            path = path.relative_to(workspace)
        return any(
            re.fullmatch(self.regex, candidate.as_posix().lower(), re.DOTALL)
            for candidate in (path, *path.parents)
        )
