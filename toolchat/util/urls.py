"""Base URLs, which may have a query such as Azure's `?api-version=`."""

from urllib.parse import unquote, unquote_plus, urlsplit

from toolchat.util.masking import MASK, is_secret_name

DEFAULT_PORTS = {"http": 80, "https": 443}
MAX_PORT = 65535


def join_url(base_url: str, path: str) -> str:
    """Put a path before the base URL's query. The path may bring a query of its own."""
    base_path, base_query = split_query(base_url)
    path, own_query = split_query(path)
    queries = [query for query in (base_query, own_query) if query]
    return with_query(base_path.rstrip("/") + path, "&".join(queries))


def trim_base_url(base_url: str) -> str:
    """Drop spaces around a base URL and slashes at the end of its path."""
    return join_url(base_url.strip(), "")


def split_query(url: str) -> tuple[str, str]:
    """Return what stands before the query, and the query. A fragment is never sent, so it goes."""
    before, _, query = url.partition("#")[0].partition("?")
    return before, query


def with_query(url: str, query: str) -> str:
    if not query:
        return url
    return f"{url}?{query}"


def is_same_origin(first_url: str, second_url: str) -> bool:
    """Tell whether two addresses have one scheme, host and port."""
    try:
        return read_origin(first_url) == read_origin(second_url)
    except ValueError:
        return False


def read_origin(url: str) -> str:
    """Return `scheme://host:port`, or raise ValueError unless it is an http or https address."""
    parts = urlsplit(url.strip())
    if parts.scheme not in DEFAULT_PORTS or not parts.hostname:
        raise ValueError("not a web address")
    return f"{parts.scheme}://{parts.hostname}:{parts.port or DEFAULT_PORTS[parts.scheme]}"


def list_query_secrets(url: str) -> list[str]:
    """Return the values that are named like a key, as written and as a server would read them."""
    secrets = []
    for parameter in split_query(url)[1].split("&"):
        name, _, value = parameter.partition("=")
        if value and is_secret_name(name):
            secrets += [value, unquote(value), unquote_plus(value)]
    return secrets


def mask_url(url: str) -> str:
    """Mask the values in the query that are named like a key, however short they are."""
    before, query = split_query(url)
    return with_query(before, "&".join(map(_mask_parameter, query.split("&"))))


def _mask_parameter(parameter: str) -> str:
    name, _, value = parameter.partition("=")
    if value and is_secret_name(name):
        return f"{name}={MASK}"
    return parameter
