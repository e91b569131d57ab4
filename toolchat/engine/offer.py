"""Which tools a request offers, and which it keeps back to be searched for."""

from collections import Counter
from dataclasses import dataclass, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase

from toolchat.config.schema import Profile
from toolchat.config.settings import Options
from toolchat.engine.helpers import RESULT_READ, search_spec
from toolchat.errors import ConfigError
from toolchat.specs import ToolSpec, dotted_name
from toolchat.wire.request import CHOICE_MODES

MOST_UP_FRONT = 19
MOST_IN_A_REQUEST = 128
_DEFERRED_FIRST = ("weather", "sql", "net")


@dataclass(frozen=True)
class Controls:
    """The API's tool controls. They are enforced here too, since servers ignore them."""

    choice: str = "auto"
    allowed: tuple[str, ...] | None = None
    parallel: bool | None = None

    @classmethod
    def of(cls, options: Options) -> "Controls":
        allowed = None if options.allowed_tools is None else tuple(options.allowed_tools.replace(",", " ").split())
        return cls(options.tool_choice or "auto", allowed, False if options.no_parallel else None)

    def resolved(self, tools: list[ToolSpec]) -> "Controls":
        """With names in one spelling, and patterns expanded."""
        names = [spec.name for spec in tools]

        def matching(written: str) -> list[str]:
            if found := [name for name in names if fnmatchcase(name, dotted_name(written))]:
                return found
            near = get_close_matches(written, names, 1)
            raise ConfigError(
                f"No tool is named {written!r}. "
                + (f"Did you mean {near[0]}?" if near else "See `toolchat tools list`.")
            )

        choice = self.choice.lower() if self.choice.lower() in CHOICE_MODES else matching(self.choice)[0]
        allowed = None if self.allowed is None else tuple(n for each in self.allowed for n in matching(each))
        if allowed is not None and choice not in (*CHOICE_MODES, *allowed):
            raise ConfigError(f"{choice} is forced, but is not among the allowed tools. Add it to them.")
        return replace(self, choice="none" if allowed == () else choice, allowed=allowed or None)

    def after_first_request(self) -> "Controls":
        return self if self.choice == "none" else replace(self, choice="auto")

    def objection(self, tool: str, position: int) -> str:
        if self.choice == "none":
            return "no tool may be called in this turn; answer in words"
        if self.choice not in (*CHOICE_MODES, tool):
            return f"only {self.choice} may be called in this reply"
        if self.allowed is not None and tool not in (*self.allowed, RESULT_READ.name):
            return f"only these may be called in this turn: {', '.join(self.allowed)}"
        if self.parallel is False and position:
            return "only one call may be made in a reply; send this one again on its own"
        return ""


@dataclass(frozen=True)
class Offer:
    tools: list[ToolSpec]
    deferred: frozenset[str]
    """Those of `tools` that the server keeps back."""
    kept_back: list[ToolSpec]
    """Those that we keep back."""
    allowed: list[str] | None


def deferred_names(tools: list[ToolSpec], reserved: int) -> set[str]:
    """The tools that ask for it, then whole namespaces until few enough remain."""
    deferred = {spec.name for spec in tools if spec.defer}
    sizes = Counter(spec.namespace for spec in tools if not spec.defer)
    order = [*(name for name in _DEFERRED_FIRST if name in sizes), *(name for name, _ in sizes.most_common())]
    spaces: set[str] = set()
    remaining = sizes.total()
    for name in dict.fromkeys(order):
        if remaining + reserved + bool(deferred or spaces) <= MOST_UP_FRONT:
            break
        spaces.add(name)
        remaining -= sizes[name]
    return deferred | {spec.name for spec in tools if spec.namespace in spaces}


def make_offer(
    tools: list[ToolSpec],
    namespaces: dict[str, str],
    profile: Profile,
    controls: Controls,
    *,
    deferred: set[str],
    loaded: list[str],
    paging: bool,
) -> Offer:
    helpers = [RESULT_READ] if paging else []
    if controls.choice == "none" and not profile.tool_choice:
        return Offer([], frozenset(), [], None)
    if controls.allowed and not (profile.allowed_tools and profile.tool_choice and profile.api != "text"):
        return Offer([spec for spec in tools if spec.name in controls.allowed] + helpers, frozenset(), [], None)
    allowed = controls.allowed and [*controls.allowed, *(spec.name for spec in helpers)]
    deferred = deferred.intersection(spec.name for spec in tools) - {controls.choice, *(controls.allowed or ())}
    if profile.tool_search and profile.api == "responses":
        return Offer(tools + helpers, frozenset(deferred), [], allowed or None)
    kept_back = {spec.name: spec for spec in tools if spec.name in deferred}
    offered = [spec for spec in tools if spec.name not in deferred]
    if kept_back:
        offered.append(search_spec({spec.namespace: namespaces[spec.namespace] for spec in kept_back.values()}))
    room = MOST_IN_A_REQUEST - len(offered) - len(helpers)
    found = [kept_back.pop(name) for name in loaded[-room:] if name in kept_back]
    return Offer(offered + helpers + found, frozenset(), list(kept_back.values()), allowed or None)
