"""Writes a first plugin, which passes lint as it is."""

from contextlib import suppress
from pathlib import Path

from toolchat.core.errors import ConfigError, ToolchatError
from toolchat.dialects import RESERVED_NAMESPACES
from toolchat.toolsets.plugins.folder import is_namespace_name

# This leaves room for a tool's name in a flat name.
MAX_NAMESPACE_CHARS = 40

_PLUGIN = '''\
"""Greetings. Replace this line with what the namespace is for: the model reads it."""

from toolchat import ToolError, tool


@tool(effect="read")  # Or "write", if it can be undone. With no effect, a tool counts as \
irreversible.
def greet(name: str, times: int = 1) -> str:
    """Greet a person by name.

    Args:
        name: Their first name, e.g. "Ada".
        times: How often to say it.

    Returns:
        The greeting, or an error if the name is blank.
    """
    if not name.strip():
        raise ToolError("the name is blank")
    return " ".join([f"Hello, {name}!"] * times)
'''


def write_plugin(namespace: str, folder: Path) -> Path:
    """Write the plugin into a folder and return its path. Nothing is ever overwritten."""
    namespace = namespace.removesuffix(".py")
    _check_name(namespace)

    path = folder / f"{namespace}.py"
    package = folder / namespace
    if path.exists() or package.exists():
        raise ToolchatError(f"{folder} already has a plugin {namespace}. Choose another name.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        path.write_text(_PLUGIN, encoding="utf-8")
    except OSError as error:
        with suppress(OSError):  # Half a plugin would fail to load, and be in a new one's way.
            path.unlink()
        raise ToolchatError(
            f"{path} could not be written: {error.strerror}. "
            "Make room there, or choose another folder with --tools."
        ) from None
    return path


def _check_name(namespace: str) -> None:
    if namespace in RESERVED_NAMESPACES:
        advice = f"OpenAI reserves it. Choose another, such as my_{namespace}."
    elif len(namespace) > MAX_NAMESPACE_CHARS:
        advice = f"Shorten it to {MAX_NAMESPACE_CHARS} characters."
    elif not is_namespace_name(namespace):
        advice = "Use ASCII letters, digits, - and single _, and start with a letter."
    else:
        return
    raise ConfigError(f"{namespace!r} cannot be a namespace. {advice}")
