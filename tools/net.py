"""Fetch pages from the web."""

from typing import TYPE_CHECKING

from toolchat import Context, File, Image, ToolError, WebUrl, tool

from . import _http
from ._counts import size

# Libraries are imported where they are used: every start loads this plugin, and few call it.
if TYPE_CHECKING:
    import httpx2

MAX_BYTES = 5_000_000
MAX_REDIRECTS = 5
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


# This is not a read: the address itself carries data out, which cannot be called back.
@tool(effect="irreversible", timeout=30, repeatable=True)
def fetch(url: WebUrl, context: Context | None = None) -> str | Image | File:
    """Fetch a web address with GET, up to 5 MB.

    Args:
        url: The whole address, e.g. "https://example.com/docs".

    Returns:
        HTML as Markdown, other text as it is, an image or a PDF; or an error. A redirect to another
        host is an error that names the address to fetch instead.
    """
    import httpx2

    context = context or Context()
    try:
        return _download(httpx2.URL(url), context)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        if isinstance(error, httpx2.TimeoutException):
            context.outcome("timed out")
        raise ToolError(f"it could not be fetched: {str(error) or type(error).__name__}") from None


def _download(address: "httpx2.URL", context: Context) -> str | Image | File:
    if address.scheme not in ("http", "https") or not address.host or address.userinfo:
        raise ToolError("give an http:// or https:// address, with no user name in it")

    for _ in range(MAX_REDIRECTS + 1):
        with _http.get(address, timeout=15) as response:
            if response.next_request is None:
                return _read_content(response, context)
            target = response.next_request.url
        # Each host has to pass the user's rules itself, so the model must ask for it anew.
        if not _is_same_site(address, target):
            context.outcome(f"redirects to {target.host}")
            raise ToolError(f"it redirects to another host; to follow, fetch {target}")
        try:
            context.check_url(str(target))
        except ToolError as error:
            raise ToolError(f"it redirects to {target}, which was not fetched: {error}") from None
        address = target
    raise ToolError(f"it redirects more than {MAX_REDIRECTS} times")


def _is_same_site(address: "httpx2.URL", target: "httpx2.URL") -> bool:
    """Tell whether a redirect stays on its host, and does not give up TLS."""
    if target.netloc != address.netloc:
        return False
    return target.scheme in (address.scheme, "https")


def _read_content(response: "httpx2.Response", context: Context) -> str | Image | File:
    if response.is_error:
        context.outcome(f"{response.status_code} {response.reason_phrase}")
        raise ToolError(f"the server answered {response.status_code} {response.reason_phrase}")
    data = _read_body(response)
    context.outcome(f"{response.status_code} · {size(len(data))}")

    content_type = response.headers.get("content-type", "text/plain")
    media_type = content_type.partition(";")[0].strip().lower()
    if media_type in _IMAGE_TYPES:
        return Image(data, media_type)
    if media_type == "application/pdf":
        return File(data, media_type, "page.pdf")
    if "html" in media_type:
        return _html_to_markdown(data, response.charset_encoding)

    text = data.decode(response.encoding or "utf-8", errors="replace")
    if "\0" in text:
        raise ToolError(f"it is {media_type}, not text")
    return text


def _read_body(response: "httpx2.Response") -> bytes:
    data = bytearray()
    for chunk in response.iter_bytes():
        data += chunk
        if len(data) > MAX_BYTES:
            raise ToolError(f"the page is past the limit of {MAX_BYTES // 1_000_000} MB")
    return bytes(data)


def _html_to_markdown(html: bytes, encoding: str | None) -> str:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    page = BeautifulSoup(html, "html.parser", from_encoding=encoding)
    markdown = MarkdownConverter(heading_style="atx").convert_soup(page)
    return str(markdown).strip()
