"""What `toolchat tap` was asked for. The rules are in the workspace's own options."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Upstreams:
    """Where requests go on to. Each is a base URL with its version, such as `.../v1`."""

    openai: str
    anthropic: str


@dataclass(frozen=True, kw_only=True)
class TapOptions:
    upstreams: Upstreams
    is_gated: bool = False
    """`--deny` or `--ask` was given, so each reply is held until it is whole and decided."""
    command: tuple[str, ...] = ()
    """With no command, the program runs in another terminal."""
