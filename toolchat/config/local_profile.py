"""The profile of the models that toolchat runs itself."""

from toolchat.config.schema import Profile

RECOMMENDED_LOCAL_MODEL = "qwen3-4b"
SMALL_LOCAL_MODEL = "granite-4.0-350m"
DEMO_LOCAL_MODEL = "smollm2-360m"

LOCAL_PROFILE = Profile(
    embedded=True,
    model=RECOMMENDED_LOCAL_MODEL,
    images=False,
    context_window=16384,
    models={
        # The limit ends a reply that repeats itself, which would take minutes to fill the context.
        SMALL_LOCAL_MODEL: {"extra_body": {"temperature": 0, "max_tokens": 1000}},
        DEMO_LOCAL_MODEL: {
            "context_window": 8192,
            "shipped_tools": ["fs.read", "fs.write", "shell.run", "weather.current"],
            "example_turns": True,
            "extra_body": {"temperature": 0, "max_tokens": 300},
        },
    },
)
