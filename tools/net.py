"""Fetch pages from the web."""

from typing import Any

from toolchat import File, Image, ToolError, WebUrl, tool

MOST_BYTES = 5_000_000
MOST_REDIRECTS = 5
_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")


# Not a read: the address itself carries data out, and cannot be called back.
@tool(effect="irreversible", timeout=30, repeatable=True)
def fetch(url: WebUrl) -> str | Image | File:
    """Fetch a web address with GET, up to 5 MB.

    Args:
        url: The whole address, e.g. "https://example.com/docs".

    Returns:
        HTML as Markdown, other text as it is, an image or a PDF; or an error. A redirect to another
        host is an error that names the address to fetch instead.
    """
    import httpx2  # Not at the top: every start loads this plugin, and few call it.

    try:
        address = httpx2.URL(url)
        if address.scheme not in ("http", "https") or not address.host or address.userinfo:
            raise ToolError("give an http:// or https:// address, with no user name in it")
        for _ in range(MOST_REDIRECTS + 1):
            with httpx2.stream("GET", address, timeout=15) as response:
                if not response.next_request:
                    return _content(response)
                onward = response.next_request.url
            secured = (address.scheme, onward.scheme) in ((address.scheme, address.scheme), ("http", "https"))
            if onward.netloc != address.netloc or not secured:  # Each host has to pass the gate itself.
                raise ToolError(f"it redirects to another host; to follow, fetch {onward}")
            address = onward
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise ToolError(f"it could not be fetched: {error or type(error).__name__}") from None
    raise ToolError(f"it redirects more than {MOST_REDIRECTS} times")


def _content(response: Any) -> str | Image | File:
    if response.is_error:
        raise ToolError(f"the server answered {response.status_code} {response.reason_phrase}")
    data = bytearray()
    for chunk in response.iter_bytes():
        data += chunk
        if len(data) > MOST_BYTES:
            raise ToolError(f"the page is past the limit of {MOST_BYTES // 10**6} MB")
    kind = response.headers.get("content-type", "text/plain").partition(";")[0].strip().lower()
    if kind in _PICTURES:
        return Image(bytes(data), kind)
    if kind == "application/pdf":
        return File(bytes(data), kind, "page.pdf")
    if "html" in kind:
        from bs4 import BeautifulSoup
        from markdownify import MarkdownConverter

        page = BeautifulSoup(bytes(data), "html.parser", from_encoding=response.charset_encoding)
        return str(MarkdownConverter(heading_style="atx").convert_soup(page)).strip()
    text = data.decode(response.encoding, errors="replace")
    if "\0" in text:
        raise ToolError(f"it is {kind}, not text")
    return text
