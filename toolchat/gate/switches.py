"""The tools and namespaces that the user has switched off."""

from collections.abc import Sequence

from toolchat.core.names import namespace_of
from toolchat.core.tools import ToolSpec


class Switches:
    def __init__(self) -> None:
        # The set is replaced and never changed, since the policy reads it from a thread.
        self._off: frozenset[str] = frozenset()

    def is_enabled(self, name: str) -> bool:
        """Tell whether a namespace is on, or a tool together with its namespace."""
        return name not in self._off and namespace_of(name) not in self._off

    def set_enabled(self, name: str, enabled: bool, tools: Sequence[ToolSpec]) -> None:
        """Switch a tool or a namespace. `tools` are all those that are installed."""
        if not enabled:
            self._off |= {name}
            return

        off = set(self._off)
        namespace = namespace_of(name)
        if namespace in off:  # One tool comes back on, and the others stay off.
            off.remove(namespace)
            off |= {spec.name for spec in tools if spec.namespace == namespace}
        self._off = frozenset(off - {name})

    @property
    def off(self) -> frozenset[str]:
        return self._off
