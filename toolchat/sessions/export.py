"""Writes a session as text, Markdown, one HTML page, or JSON that can be imported again."""

from pathlib import Path
from typing import Literal

from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.trace import CallStep, MessageStep, RequestStep, Trace
from toolchat.util.text import to_json, visible

ExportFormat = Literal["text", "markdown", "html", "json"]

JSON_FORMAT = "toolchat-session"
JSON_VERSION = 1

_FORMATS_BY_SUFFIX: dict[str, ExportFormat] = {".json": "json", ".md": "markdown", ".html": "html"}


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


def render_session(info: SessionInfo, records: list[ev.Record], export_format: ExportFormat) -> str:
    """Write a session out. The result is safe to print on a terminal."""
    match export_format:
        case "json":
            return _render_json(info, records)
        case "text":
            return visible(_render_text(info, Trace(records)))
        case "markdown":
            return visible(_render_markdown(info, Trace(records)))
        case "html":
            return visible(_render_html(info, Trace(records)))


def _render_json(info: SessionInfo, records: list[ev.Record]) -> str:
    document = {
        "format": JSON_FORMAT,
        "version": JSON_VERSION,
        "session": info,
        "events": [record.to_dict() for record in records],
    }
    return to_json(document, indent=1)


def _render_text(info: SessionInfo, trace: Trace) -> str:
    lines = [f"{info.id}  {info.date}  {info.title}", f"workspace: {info.workspace}"]
    for step in trace.steps:
        match step:
            case MessageStep():
                lines += ["", f"{step.speaker}:", _indent(step.text)]
            case RequestStep():
                lines += ["", f"request {step.number}: {step.summary}"]
                if step.reply and step.reply.text:
                    lines.append(_indent(step.reply.text))
            case CallStep():
                lines.append(f"  call {step.call.number}: {step.tool} {step.arguments}")
                lines.append(_indent(step.summary))
                if step.ended:
                    lines.append(_indent(f"→ {step.ended.result}"))
    return "\n".join(lines)


def _indent(text: str) -> str:
    return "    " + text.replace("\n", "\n    ")


def _render_markdown(info: SessionInfo, trace: Trace) -> str:
    # Other commands need not wait for the Markdown parser's import.
    from toolchat.sessions.markdown import write_fence, write_line, write_reply

    blocks = [f"# {write_line(info.title)}", f"Session {info.id}, {info.date}"]
    for step in trace.steps:
        match step:
            case MessageStep():
                blocks.append(f"## {step.speaker.capitalize()}")
                blocks.append(write_fence(step.text, "text"))
            case RequestStep():
                blocks.append("## Model")
                blocks.append(f"*{write_line(step.summary)}*")
                if step.reply and step.reply.text:
                    blocks.append(write_reply(step.reply.text))
            case CallStep():
                blocks.append(f"### {write_line(step.tool)}")
                blocks.append(write_line(step.summary))
                blocks.append(write_fence(step.arguments, "json"))
                if step.ended:
                    blocks.append(write_fence(step.ended.result))
    return "\n\n".join(blocks)


def _render_html(info: SessionInfo, trace: Trace) -> str:
    import jinja2
    from markdown_it import MarkdownIt

    # This preset passes no raw HTML. Without images, the page has nothing to fetch.
    markdown = MarkdownIt("js-default").disable("image")
    source = Path(__file__).with_name("export.html.jinja").read_text(encoding="utf-8")
    template = jinja2.Environment(autoescape=True).from_string(source)
    return template.render(info=info, steps=trace.steps, markdown=markdown.render)
