"""What a session has found out about one model on one server. None of it is stored."""

from dataclasses import dataclass, field

from toolchat.core.events import Media
from toolchat.core.tools import ToolSpec


@dataclass
class Findings:
    lax_tools: set[str] = field(default_factory=set)
    """The tools of these names were refused in strict mode, and are sent without it."""
    loosened_tools: list[ToolSpec] = field(default_factory=list)
    """These were refused as they are, and are sent with their constraints in words."""
    refused_tools: list[ToolSpec] = field(default_factory=list)
    """These are not sent again. A tool whose definition has changed is no longer among them."""
    tool_refusals: dict[str, str] = field(default_factory=dict)
    """These are the server's words on the refused tools, by their names."""
    accepted_pictures: set[Media] = field(default_factory=set)
    refused_pictures: set[Media] = field(default_factory=set)
    """These are not sent again, though the model takes pictures."""
    first_signed_entry: int = 0
    """The history's entries before this position go without their signatures."""
    status_pages: tuple[str, ...] | None = None
    """The server tells of its model on these pages. None means that it has not been asked."""
    has_warned_of_count: bool = False
