"""Applies the deny rules to what an MCP server gives besides tools. It blocks on the disk."""

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from toolchat.core.errors import ToolchatError
from toolchat.core.offerings import Resource
from toolchat.gate.policy import Policy
from toolchat.gate.rules import matching, path, spellings, value
from toolchat.gate.rules.matching import FILE_READER
from toolchat.sdk.paths import is_secret

# No tool has this name, so only a rule for the whole namespace matches it.
_ANY_TOOL = "<any>"


class OfferingRules:
    """The rules as they were when this was made, which raises ToolchatError if they are broken."""

    def __init__(self, policy: Policy) -> None:
        self._roots = policy.roots
        self._deny = policy.read_config().parse_rules().deny
        self._denied_paths = matching.denied_paths(FILE_READER, self._deny, self._roots)

    def judge(self, server: str, values: Sequence[str] = ()) -> str | None:
        """Say why a server may not be asked, or not with these values, if it may not."""
        for rule in self._deny:
            if not matching.names_tool(rule, f"{server}.{_ANY_TOOL}"):
                continue
            if rule.pattern is None or value.denies(rule.pattern, list(values), self._roots):
                return f"the rule {rule} ({rule.source}) denies it"
        return None

    def require_values(self, server: str, values: Sequence[str]) -> None:
        """Raise ToolchatError with the bare cause if a prompt may not be given these values."""
        hindrance = self.judge(server, values)
        if hindrance is not None:
            raise ToolchatError(hindrance)

    def require_resources(self, server: str, uris: Sequence[str]) -> None:
        """Raise ToolchatError with the bare cause if one of them may not reach the model."""
        for uri in uris:
            hindrance = self._judge_resource(server, uri)
            if hindrance is not None:
                raise ToolchatError(hindrance)

    def keep_permitted(self, resources: Sequence[Resource]) -> list[Resource]:
        return [each for each in resources if self._judge_resource(each.server, each.uri) is None]

    def _judge_resource(self, server: str, uri: str) -> str | None:
        return self.judge(server, [uri]) or self._judge_file(uri)

    def _judge_file(self, uri: str) -> str | None:
        """A server may offer files outside the workspace, but is no other road to a denied one."""
        if not uri.lstrip().lower().startswith("file:"):
            return None
        try:
            parts = urlsplit(uri)
        except ValueError:
            return "its URI is malformed"
        # Many servers write `file://notes.md`, where the host is the start of a relative path.
        readings = [unquote(parts.path), unquote(parts.netloc + parts.path)]
        for written in dict.fromkeys([*readings, *map(spellings.from_windows, readings)]):
            hindrance = self._judge_path(written)
            if hindrance is not None:
                return hindrance
        return None

    def _judge_path(self, written: str) -> str | None:
        workspace = self._roots.workspace
        real = spellings.from_workspace_side(path.follow_links(workspace / written), workspace)
        shown = real.relative_to(workspace) if real.is_relative_to(workspace) else real
        if is_secret(shown) or is_secret(Path(written).name):
            return f"{Path(written).name} is a secret file"
        if path.is_denied_by_either_name(real, written, self._denied_paths, workspace):
            return f"a rule denies {Path(written).name} to {FILE_READER}"
        return None
