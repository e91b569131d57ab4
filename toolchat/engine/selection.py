"""Chooses the tools that a request lists, and those that it defers until they are searched for."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from toolchat.config.schema import Profile
from toolchat.core.controls import ToolControls
from toolchat.core.history import History
from toolchat.core.tools import ToolSpec
from toolchat.dialects import dialect_for
from toolchat.engine.builtin_tools import RESULT_READ, TOOL_SEARCH, describe_search

# Each tool costs tokens and attention in every request. OpenAI refuses more than 128.
MAX_UP_FRONT = 19
MAX_IN_A_REQUEST = 128
_SEARCH_SLOTS = 1
_DEFERRED_FIRST = ("weather", "sql", "net")


@dataclass(frozen=True, kw_only=True)
class ToolSelection:
    """The tools of one request."""

    listed: list[ToolSpec] = field(default_factory=list)
    deferred_by_server: frozenset[str] = frozenset()
    """The server itself keeps these of the listed tools back."""
    searchable: list[ToolSpec] = field(default_factory=list)
    """These are not listed, and our own search can find them."""
    allowed: tuple[str, ...] | None = None
    """The server is told to allow only these of the listed tools."""


@dataclass(frozen=True, kw_only=True)
class Additions:
    """What toolchat may add to the tools. It is settled up front, to keep their list stable."""

    paging: bool
    early_search: bool
    """Tools are deferred, and a search is added, long before a server would refuse the list."""

    @classmethod
    def choose(cls, profile: Profile, *, has_shipped_tools: bool) -> "Additions":
        """Without the shipped tools, the model is to see only what the user has given it."""
        paging = profile.paging
        if paging is None:
            paging = has_shipped_tools and not profile.example_turns
        return cls(paging=paging, early_search=has_shipped_tools)

    def count_slots(self, tools: Sequence[ToolSpec]) -> int:
        """Return how many tools may be sent up front, beside the one for paging."""
        paging_slots = 1 if self.paging else 0
        search_slots = _SEARCH_SLOTS if any(spec.defer for spec in tools) else 0
        all_fit = len(tools) + paging_slots + search_slots <= MAX_IN_A_REQUEST
        if all_fit and not self.early_search:
            return MAX_IN_A_REQUEST - paging_slots
        return MAX_UP_FRONT - paging_slots


def choose_deferred(tools: Sequence[ToolSpec], additions: Additions) -> set[str]:
    """Defer the tools that ask for it, and then whole namespaces until few enough are left."""
    if _is_taken(TOOL_SEARCH, tools):
        return set()
    deferred = {spec.name for spec in tools if spec.defer}
    sizes = Counter(spec.namespace for spec in tools if not spec.defer and not spec.declaration)
    least_needed = [name for name in _DEFERRED_FIRST if name in sizes]
    largest_first = [name for name, _ in sizes.most_common()]

    slots = additions.count_slots(tools)
    up_front = len(tools) - len(deferred)
    for namespace in dict.fromkeys(least_needed + largest_first):
        search_slots = _SEARCH_SLOTS if deferred else 0
        if up_front + search_slots <= slots:
            break
        deferred.update(spec.name for spec in tools if spec.namespace == namespace)
        up_front -= sizes[namespace]
    return deferred


def _is_taken(builtin: ToolSpec, tools: Sequence[ToolSpec]) -> bool:
    """A declared tool may have the name of one of ours, which is then not offered."""
    return any(spec.name == builtin.name for spec in tools)


class ToolSelector:
    """Selects for the requests of one turn. Their lists only grow, to spare the prompt cache."""

    def __init__(self, tools: Sequence[ToolSpec], history: History, additions: Additions) -> None:
        self.has_paging = additions.paging and not _is_taken(RESULT_READ, tools)
        self._history = history
        self._deferred = choose_deferred(tools, additions)

        # What earlier turns have found stays loaded, the latest first, as far as there is room.
        always_sent = len(tools) - len(self._deferred)
        free_slots = max(0, additions.count_slots(tools) - always_sent - _SEARCH_SLOTS)
        latest_first = [name for name in reversed(history.loaded_tools) if name in self._deferred]
        kept = list(dict.fromkeys(latest_first))[:free_slots]
        self._loaded_earlier = list(reversed(kept))
        self._loads_before_turn = len(history.loaded_tools)

    def select(
        self,
        tools: Sequence[ToolSpec],
        namespace_descriptions: Mapping[str, str],
        profile: Profile,
        controls: ToolControls,
        *,
        has_cut_results: bool = False,
    ) -> ToolSelection:
        """Select among the tools that are enabled now."""
        dialect = dialect_for(profile)
        paging = []
        if self.has_paging and tools:
            paging = [RESULT_READ]
        # Where the user allows only some tools, paging joins them only once it has a use.
        allowed_paging = paging if has_cut_results else []

        # Where a server cannot be told not to call a tool, the tool is left out.
        if controls.choice.mode == "none" and not profile.tool_choice:
            return ToolSelection()
        if controls.allowed and not dialect.can_limit_tools(profile):
            only_allowed = [spec for spec in tools if spec.name in controls.allowed]
            return ToolSelection(listed=only_allowed + allowed_paging)

        allowed = None
        if controls.allowed:
            allowed = (*controls.allowed, *(spec.name for spec in allowed_paging))
        named_by_user = {controls.choice.tool, *(controls.allowed or ())}
        deferred = {spec.name for spec in tools if spec.name in self._deferred} - named_by_user
        if dialect.can_search_tools(profile):
            return ToolSelection(
                listed=[*tools, *paging],
                deferred_by_server=frozenset(deferred),
                allowed=allowed,
            )

        listed = [spec for spec in tools if spec.name not in deferred]
        kept_back = {spec.name: spec for spec in tools if spec.name in deferred}
        if kept_back:
            namespaces = [spec.namespace for spec in kept_back.values()]
            descriptions = {name: namespace_descriptions[name] for name in namespaces}
            listed.append(describe_search(descriptions))
        listed += paging

        free_slots = MAX_IN_A_REQUEST - len(listed)
        for name in self._loaded()[-free_slots:]:
            if name in kept_back:
                listed.append(kept_back.pop(name))
        return ToolSelection(listed=listed, searchable=list(kept_back.values()), allowed=allowed)

    def _loaded(self) -> list[str]:
        loaded_in_turn = self._history.loaded_tools[self._loads_before_turn :]
        return list(dict.fromkeys(self._loaded_earlier + loaded_in_turn))
