"""The built-in profiles: what each server supports, as data."""

from dataclasses import replace
from fnmatch import fnmatchcase

from toolchat.config.local_profile import LOCAL_PROFILE
from toolchat.config.schema import Profile

GENERIC = "generic"
LOCAL = "local"
_NATIVE_SEARCH = {"namespaces": True, "tool_search": True}
_NO_REASONING_BESIDE_TOOLS = {"chat_reasoning_effort": "none"}
_CLAUDE_4_5 = {"max_tokens": 64_000, "reasoning": False}
_NO_FORCED_CHOICE = {"forced_choice": False}

BUILT_IN = {
    "openai": Profile(
        base_url="https://api.openai.com/v1",
        model="gpt-5.4",
        api="responses",
        key_env="OPENAI_API_KEY",
        strict=True,
        allowed_tools=True,
        files=True,
        prices="openai",
        models={
            "gpt-4.1-nano*": {"parallel": False},  # It duplicates parallel calls.
            "o[1-9]*": {"reasoning": True},
            "gpt-[5-9]*": {"reasoning": True, "custom_tools": True},
            "gpt-5.[4-9]*": _NATIVE_SEARCH | _NO_REASONING_BESIDE_TOOLS,
            "gpt-[6-9]*": _NATIVE_SEARCH | _NO_REASONING_BESIDE_TOOLS,
            "gpt-5.4-nano*": {"tool_search": False},
            "gpt-*-chat*": {"reasoning": False},
        },
    ),
    "openrouter": Profile(
        base_url="https://openrouter.ai/api/v1",
        model="openai/gpt-5.4",
        key_env="OPENROUTER_API_KEY",
        files=True,
        # Usage always comes, and each needless parameter can rule out a provider.
        stream_usage=False,
        # Without this, a provider may drop `tools` silently.
        extra_body={"provider": {"require_parameters": True}},
        prices="openrouter",
    ),
    "groq": Profile(
        base_url="https://api.groq.com/openai/v1",
        model="openai/gpt-oss-120b",
        key_env="GROQ_API_KEY",
        prices="groq",
        models={"openai/gpt-oss-*": {"images": False}},
    ),
    "deepseek": Profile(
        base_url="https://api.deepseek.com/v1",
        model="deepseek-flash",
        key_env="DEEPSEEK_API_KEY",
        images=False,
        reasoning_on_every_message=True,
        prices="deepseek",
    ),
    "mistral": Profile(
        base_url="https://api.mistral.ai/v1",
        model="mistral-medium-latest",
        key_env="MISTRAL_API_KEY",
        stream_usage=False,
        short_ids=True,
        prices="mistral",
    ),
    "gemini": Profile(
        base_url="https://generativelanguage.googleapis.com/v1beta/openai",
        model="gemini-flash-latest",
        key_env="GEMINI_API_KEY",
        # From Gemini 3 on, a call that another model made is refused without this.
        stand_in_signature="skip_thought_signature_validator",
        prices="google",
    ),
    "anthropic": Profile(
        base_url="https://api.anthropic.com/v1",
        model="claude-sonnet-5-6",
        api="messages",
        key_env="ANTHROPIC_API_KEY",
        strict=True,
        tool_search=True,
        files=True,
        reasoning=True,
        max_tokens=128_000,
        prices="anthropic",
        models={
            "claude-*-4-5*": _CLAUDE_4_5,
            "claude-opus-5-[5-9]*": _NO_FORCED_CHOICE,
            "claude-sonnet-5-[5-9]*": _NO_FORCED_CHOICE,
            "claude-fable-5-[1-9]*": _NO_FORCED_CHOICE,
            "claude-mythos-5-[1-9]*": _NO_FORCED_CHOICE,
        },
    ),
    "ollama": Profile(base_url="http://localhost:11434/v1", null_content=False),
    "llamacpp": Profile(base_url="http://localhost:8080/v1"),
    "lmstudio": Profile(base_url="http://localhost:1234/v1"),
    "vllm": Profile(base_url="http://localhost:8000/v1"),
    LOCAL: LOCAL_PROFILE,
    GENERIC: Profile(),
}
# These providers' own hosts are known not to have the other's API.
MISSING_APIS = {"api.openai.com": "messages", "api.anthropic.com": "responses"}

LOCAL_SERVERS = [name for name, profile in BUILT_IN.items() if "//localhost" in profile.base_url]


def for_model(profile: Profile, model: str) -> Profile:
    """Set the profile's model, and apply the overrides whose patterns match its name."""
    base_model = model.removeprefix("ft:")
    for pattern, overrides in profile.models.items():
        if fnmatchcase(base_model, pattern):
            profile = replace(profile, **overrides)
    return replace(profile, model=model)
