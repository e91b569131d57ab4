"""A first plugin, which passes lint as it is."""

from pathlib import Path

from toolchat.errors import ConfigError, ToolchatError
from toolchat.toolbox.plugins import NAMESPACE_NAME
from toolchat.wire.responses_request import RESERVED_NAMESPACES

_PLUGIN = '''\
"""Greetings. Replace this line with what the namespace is for: the model reads it."""

from toolchat import ToolError, tool


@tool(effect="read")  # Or "write", if it can be undone. With no effect, a tool counts as irreversible.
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


def scaffold(namespace: str, folder: Path) -> Path:
    namespace = namespace.removesuffix(".py")
    if not NAMESPACE_NAME.fullmatch(namespace) or len(namespace) > 40 or namespace in RESERVED_NAMESPACES:
        raise ConfigError(
            f"{namespace!r} cannot be a namespace. Use up to 40 ASCII letters, digits, - and single _, "
            "starting with a letter, and no name that OpenAI reserves."
        )
    path = folder / f"{namespace}.py"
    if path.exists() or (folder / namespace).exists():
        raise ToolchatError(f"{folder} already has a plugin {namespace}. Choose another name.")
    folder.mkdir(parents=True, exist_ok=True)
    path.write_text(_PLUGIN, encoding="utf-8")
    return path
