"""What every toolchat knows of a server's sign-in without asking the keyring. None is secret."""

from contextlib import suppress
from pathlib import Path

from mcp.client.oauth import Challenge

from toolchat.sdk.files import replace_file
from toolchat.util.folders import Folders

_KEPT_PARAMETERS = ("error", "scope", "resource_metadata")


class Notes:
    """One server's files in the data folder. Every method blocks on the disk."""

    def __init__(self, folders: Folders, file_name: str) -> None:
        self._folders = folders
        self._issuer_file = folders.data / "sign-ins" / f"{file_name}.issuer"
        self._challenge_file = self._issuer_file.with_suffix(".challenge")

    def read_issuer(self) -> str | None:
        """Return the authorization server at which the user is signed in, if there is one."""
        try:
            return self._issuer_file.read_text(encoding="utf-8") or None
        except (OSError, ValueError):
            return None

    def read_challenge(self) -> Challenge | None:
        """Return what the server has asked for since the last sign-in."""
        try:
            return Challenge.model_validate_json(self._challenge_file.read_bytes())
        except (OSError, ValueError):
            return None

    def add_challenge(self, challenge: Challenge) -> None:
        """Keep it for the next sign-in, with the further scopes that earlier calls have needed."""
        params = {name: text for name, text in challenge.params.items() if name in _KEPT_PARAMETERS}
        earlier = self.read_challenge()
        if earlier is not None and earlier.insufficient_scope:
            params["error"] = earlier.params["error"]
            params["scope"] = " ".join(dict.fromkeys(earlier.scopes + challenge.scopes))

        # The address is left out, since it may hold a key.
        kept = Challenge(server_url="", params=params)
        with suppress(OSError):  # The refusal itself matters more.
            self._write(self._challenge_file, kept.model_dump_json())

    def record_login(self, issuer: str) -> None:
        self._write(self._issuer_file, issuer)
        self._challenge_file.unlink(missing_ok=True)

    def clear(self) -> None:
        self._issuer_file.unlink(missing_ok=True)
        self._challenge_file.unlink(missing_ok=True)

    def _write(self, path: Path, text: str) -> None:
        self._folders.ensure_data()
        replace_file(path, text.encode())
