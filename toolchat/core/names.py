"""The three spellings of a tool's name.

People write `crm.find`. Most servers need the flat `crm__find`. Some take the namespace `crm`
and the name `find` apart.
"""

import re
import zlib

MAX_NAME_CHARS = 64

# toolchat supplies these two tools itself, and they are in no namespace.
TOOL_SEARCH = "tool_search"
RESULT_READ = "result_read"


def namespace_of(name: str) -> str:
    """Return the part before the dot, which is empty if there is no dot."""
    return name.rpartition(".")[0]


def flat_name(name: str) -> str:
    """Spell a name so that every server accepts it, even one that a model invented."""
    flat = re.sub(r"[^A-Za-z0-9_-]", "_", name.replace(".", "__"))
    if len(flat) > MAX_NAME_CHARS:
        suffix = f"_{zlib.crc32(flat.encode()):08x}"
        return flat[: MAX_NAME_CHARS - len(suffix)] + suffix
    return flat or "unnamed"


def plain_name(name: str) -> str:
    """Spell a declared tool's name so that it can stand in a text marker."""
    return re.sub(r"[^\w.\-]", "_", name)


def literal_name(name: str, namespace: str = "") -> str:
    """Spell a name as its own program does. Only the Responses API can give it a namespace."""
    if namespace in ("", "functions"):
        return name
    return f"{namespace}.{name}"


def dotted_name(name: str, namespace: str = "") -> str:
    """Spell a name from the wire as people write it."""
    if "." in name:
        return name.removeprefix("functions.")
    is_real_namespace = namespace not in ("", name, "functions")
    if is_real_namespace and not name.startswith(f"{namespace}__"):
        return f"{namespace}.{name}"
    return name.replace("__", ".", 1)
