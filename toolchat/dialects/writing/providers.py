"""What each provider refuses, as data, and which provider a request is for."""

from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any, Literal
from urllib.parse import urlsplit

from toolchat.core.tools import Json


@dataclass(frozen=True, kw_only=True)
class Spelling:
    """The form that a name or an id must have."""

    pattern: str
    words: str


SHORT_NAME = Spelling(
    pattern=r"[A-Za-z0-9_-]{1,64}", words="at most 64 letters, digits, `_` and `-`"
)
LONG_NAME = Spelling(
    pattern=r"[A-Za-z0-9_-]{1,128}", words="at most 128 letters, digits, `_` and `-`"
)


@dataclass(frozen=True, kw_only=True)
class Provider:
    """The defaults are what most servers refuse."""

    name: str = ""
    hosts: tuple[str, ...] = ()
    """These patterns are matched against a URL's `host:port`."""
    own_models: tuple[str, ...] = ()
    """At a host that is not in the table, a model that matches these is taken for its own."""
    models: dict[str, dict[str, Any]] = field(default_factory=dict)
    """These overrides apply, in order, to the models whose names match their patterns."""

    # These are of the tools.
    max_tools: int | None = 128
    tool_name: Spelling | None = None
    property_name: Spelling | None = None
    needs_items: bool = True
    needs_properties: bool = False
    needs_required_described: bool = False
    takes_references: bool = True
    reads_strict: bool = True
    has_strict_quotas: bool = True
    takes_any_as_choice: bool = False
    forces_calls: Literal["always", "without thinking", "never"] = "always"
    effort_beside_tools: tuple[str, ...] | None = None
    """Chat Completions takes tools only with one of these efforts. An empty one is left out."""

    # These are of the history.
    call_id: Spelling | None = None
    takes_untyped_calls: bool = False
    takes_empty_replies: bool = False
    takes_user_after_result: bool = True
    takes_media_in_results: bool = True
    takes_unknown_fields: bool = True
    thinks: bool = False
    """The model thinks unless the request says that it is not to."""
    proof: Literal["", "thought_signature", "reasoning_content", "signature", "item"] = ""
    """The provider wants this of the model's thinking back with its calls."""
    takes_empty_reasoning: bool = True

    def is_thinking(self, body: Json) -> bool:
        match body:
            case {"thinking": {"type": kind}}:
                return bool(kind != "disabled")
            case {"reasoning_effort": str(effort)} | {"reasoning": {"effort": str(effort)}}:
                return effort != "none"
        return self.thinks

    def find_forcing_obstacle(self, body: Json) -> str | None:
        """Say when the provider refuses a forced call, if a request with these fields is such."""
        match body:
            case _ if self.forces_calls == "never":
                return "on this model"
            case _ if self.forces_calls == "without thinking" and self.is_thinking(body):
                return "while the model thinks"
            case {"thinking": {"type": "enabled"}} if self.proof == "signature":
                return "while thinking is enabled"
        return None


_THINKS = {"thinks": True}
_NEVER_FORCED = {"forces_calls": "never"}
_SIGNS_CALLS = {"proof": "thought_signature"}

PROVIDERS = (
    Provider(
        name="OpenAI",
        hosts=("api.openai.com:*", "*.api.openai.com:*", "*.openai.azure.com:*"),
        own_models=("gpt-[3-9]*", "o[1-9]", "o[1-9]-*", "ft:gpt-*"),
        needs_properties=True,
        call_id=Spelling(pattern=r"(?s).{1,40}", words="at most 40 characters"),
        takes_empty_replies=True,
        takes_media_in_results=False,
        proof="item",
        models={
            "o[1-9]*": _THINKS,
            "gpt-5": _THINKS,
            "gpt-5-[!c]*": _THINKS,
            "gpt-5.[45]*": {"effort_beside_tools": ("none", "")},
            "gpt-5.[6-9]*": {"effort_beside_tools": ("none",)},
            "gpt-[6-9]*": {"effort_beside_tools": ("none",)},
        },
    ),
    Provider(
        name="Anthropic",
        hosts=("api.anthropic.com:*",),
        own_models=("claude-*",),
        max_tools=None,
        tool_name=LONG_NAME,
        property_name=Spelling(
            pattern=r"[A-Za-z0-9_.-]{1,64}", words="at most 64 letters, digits, `_`, `.` and `-`"
        ),
        needs_items=False,
        reads_strict=False,  # This holds for its Chat Completions only.
        takes_unknown_fields=False,
        proof="signature",
        models={
            "claude-opus-5-[5-9]*": _NEVER_FORCED,
            "claude-sonnet-5-[5-9]*": _NEVER_FORCED,
            "claude-fable-5-[1-9]*": _NEVER_FORCED,
            "claude-mythos-5-[1-9]*": _NEVER_FORCED,
            "claude-*-5-[6-9]*": {"has_strict_quotas": False},
        },
    ),
    Provider(
        name="Gemini",
        hosts=("generativelanguage.googleapis.com:*",),
        own_models=("gemini-*", "models/gemini-*"),
        max_tools=512,
        tool_name=Spelling(
            pattern=r"[A-Za-z_][A-Za-z0-9_.:-]{0,127}",
            words="a letter or `_`, then at most 127 letters, digits, `_`, `.`, `:` and `-`",
        ),
        needs_required_described=True,
        takes_references=False,
        reads_strict=False,
        models={"*gemini-[3-9]*": _SIGNS_CALLS, "*gemini-[a-z]*-latest": _SIGNS_CALLS},
    ),
    Provider(
        name="DeepSeek",
        hosts=("api.deepseek.com:*",),
        own_models=("deepseek-chat", "deepseek-reasoner", "deepseek-flash", "deepseek-v[4-9]-*"),
        needs_items=False,
        takes_empty_replies=True,
        forces_calls="without thinking",
        proof="reasoning_content",
        models={
            "deepseek-reasoner": _THINKS,
            "deepseek-flash": _THINKS,
            "deepseek-v[4-9]*": _THINKS,
        },
    ),
    Provider(
        name="Kimi",
        hosts=("api.moonshot.ai:*", "api.moonshot.cn:*", "api.kimi.com:*"),
        own_models=("kimi-*", "moonshot-*"),
        tool_name=Spelling(
            pattern=r"[A-Za-z_][A-Za-z0-9_-]{0,63}",
            words="a letter or `_`, then at most 63 letters, digits, `_` and `-`",
        ),
        takes_references=False,
        proof="reasoning_content",
        takes_empty_reasoning=False,
        models={"kimi-*thinking*": _THINKS, "kimi-k2.[5-9]*": _THINKS, "kimi-k[3-9]*": _THINKS},
    ),
    Provider(
        name="Mistral",
        hosts=("*.mistral.ai:*",),
        own_models=("m*stral-*", "codestral-*", "devstral-*"),
        needs_items=False,
        call_id=Spelling(pattern=r"[A-Za-z0-9]{9}", words="exactly 9 letters and digits"),
        takes_any_as_choice=True,
        takes_untyped_calls=True,
        takes_user_after_result=False,
    ),
    # These translate a request or run the model themselves, so its maker's rules do not hold.
    Provider(
        hosts=("openrouter.ai:*", "api.groq.com:*", "ollama.com:*", "*:11434", "*:1234"),
    ),
)


def find_provider(url: str, model: str) -> Provider:
    """The host decides. If it is unknown, as a proxy's is, the model's name does."""
    model = model[:200].lower()
    address = _read_address(url)
    candidates = [each for each in PROVIDERS if _matches(address, each.hosts)]
    if not _names_local_weights(model):
        candidates += [each for each in PROVIDERS if _matches(model, each.own_models)]
    if not candidates:
        return Provider()

    provider = candidates[0]
    for pattern, overrides in provider.models.items():
        if fnmatchcase(model.removeprefix("ft:"), pattern):
            provider = replace(provider, **overrides)
    return provider


def _read_address(url: str) -> str:
    try:
        parts = urlsplit(url)
        return f"{parts.hostname}:{parts.port}"
    except ValueError:
        return ""


def _names_local_weights(model: str) -> bool:
    has_tag = ":" in model and not model.startswith("ft:")
    return has_tag or "gguf" in model


def _matches(text: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(text, pattern) for pattern in patterns)
