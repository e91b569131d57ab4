"""The web pages to which a server sends the user. toolchat itself never fetches one."""

from pydantic import AnyHttpUrl, ValidationError

from toolchat.core.forms import Visit
from toolchat.dialects.forms.fields import FormError

MAX_URL_CHARS = 8000


def read_visit(url: str) -> Visit:
    """Read an address by a browser's rules, so that the host shown is the one that is reached."""
    if len(url) > MAX_URL_CHARS:
        raise FormError(f"its address is longer than {MAX_URL_CHARS:,} characters")
    try:
        parsed = AnyHttpUrl(url)
    except ValidationError:
        raise FormError("its address is not a valid http or https one") from None
    return Visit(str(parsed), parsed.host or "")
