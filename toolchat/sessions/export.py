"""Writes a session as text, Markdown, one HTML page, or JSON that can be imported again."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Literal

from toolchat.config.setup import PORTABLE_FIELDS, Setup
from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.core.traffic_text import write_traffic
from toolchat.sessions.codec import decode_stored, encode_event
from toolchat.sessions.export_text import render_text
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.pictures import describe_media, picture_url
from toolchat.sessions.saved_setup import find_last_setup, without_setups
from toolchat.sessions.setups import find_setup_changes
from toolchat.sessions.trace import Trace
from toolchat.util.formatting import pluralize
from toolchat.util.masking import Masker
from toolchat.util.text import to_json, visible

ExportFormat = Literal["text", "markdown", "html", "json"]

JSON_FORMAT = "toolchat-session"
JSON_VERSION = 1

_FORMATS_BY_SUFFIX: dict[str, ExportFormat] = {".json": "json", ".md": "markdown", ".html": "html"}

_SPELLED_CHARACTER = re.compile(r"<(U\+[0-9A-F]+)>")


def format_for_file(path: Path) -> ExportFormat | None:
    return _FORMATS_BY_SUFFIX.get(path.suffix.lower())


def write_new_file(path: Path, text: str) -> None:
    """Write all of the text or leave no file, and never replace one. This blocks."""
    try:
        file = path.open("x", encoding="utf-8")
        try:
            with file:
                file.write(text)
        except OSError:
            path.unlink()
            raise
    except FileExistsError:
        raise ToolchatError(f"{path} exists already. Give the name of a new file.") from None
    except FileNotFoundError:
        raise ToolchatError(f"There is no folder {path.parent}. Create it first.") from None
    except OSError as error:
        raise ToolchatError(f"{path} could not be written: {error.strerror}.") from None


def render_masked(
    info: SessionInfo,
    records: list[ev.Record],
    export_format: ExportFormat,
    masker: Masker,
) -> str:
    """Mask before writing too, since a key with `_` in it is escaped, or read as emphasis."""
    info = replace(info, title=masker.mask(info.title))
    records = [ev.Record(at, _mask_event(event, masker)) for at, event in records]
    return masker.mask(render_session(info, records, export_format))


def _mask_event(event: ev.Event, masker: Masker) -> ev.Event:
    data = encode_event(event)
    masked = masker.mask(data)
    if masked == data:
        return event
    return decode_stored(event.kind, masked)[-1]


def render_session(info: SessionInfo, records: list[ev.Record], export_format: ExportFormat) -> str:
    """Write a session out. The result is safe to print on a terminal."""
    match export_format:
        case "json":
            return _render_json(info, records)
        case "text":
            return visible(render_text(info, Trace(records)))
        case "markdown":
            # Other commands need not wait for the Markdown parser's import.
            from toolchat.sessions.export_markdown import render_markdown

            return visible(render_markdown(info, Trace(records)))
        case "html":
            return _render_html(info, Trace(records))


def _render_json(info: SessionInfo, records: list[ev.Record]) -> str:
    document = {
        "format": JSON_FORMAT,
        "version": JSON_VERSION,
        "session": info,
        "events": [record.to_dict() for record in without_setups(records)],
    }
    setup = find_last_setup(records)
    if setup is not None and setup.portable() != Setup():
        document["setup"] = {name: getattr(setup, name) for name in PORTABLE_FIELDS}
    return to_json(document, indent=1)


def _render_html(info: SessionInfo, trace: Trace) -> str:
    import jinja2
    from markdown_it import MarkdownIt

    # This preset passes no raw HTML. Without images, the page has nothing to fetch.
    markdown = MarkdownIt("js-default").disable("image")
    source = Path(__file__).with_name("export.html.jinja").read_text(encoding="utf-8")
    template = jinja2.Environment(autoescape=True).from_string(source)
    page = template.render(
        info=info,
        steps=trace.steps,
        setup_changes=find_setup_changes(trace),
        markdown=markdown.render,
        to_json=to_json,
        picture_url=picture_url,
        describe_media=describe_media,
        pluralize=pluralize,
        write_traffic=write_traffic,
    )
    # A browser would take a spelling such as <U+202E> for a tag, and show nothing.
    return _SPELLED_CHARACTER.sub(r"&lt;\1&gt;", visible(page))
