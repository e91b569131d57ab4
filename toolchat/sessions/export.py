"""A session as text, Markdown, one HTML page, or JSON that can be imported again."""

import json
import re
from pathlib import Path
from typing import Any

from toolchat import events as ev
from toolchat.errors import ToolchatError
from toolchat.files import read_user_text
from toolchat.sessions import codec
from toolchat.sessions.store import SessionInfo, Store
from toolchat.sessions.trace import CallStep, RequestStep, Trace, Words
from toolchat.text import duration, money, to_json, visible, whole_characters

FORMAT, VERSION = "toolchat-session", 1
SUFFIXES = {"json": "json", "markdown": "md", "html": "html"}


def export(info: SessionInfo, records: list[ev.Record], form: str) -> str:
    if form == "json":
        events = [codec.as_object(record) for record in records]
        return to_json({"format": FORMAT, "version": VERSION, "session": info, "events": events}, indent=1)
    trace = Trace(records)
    return visible({"text": _text, "markdown": _markdown, "html": _html}[form](info, trace))


def request_summary(step: RequestStep) -> str:
    parts, reply = [step.sent.model, step.sent.api], step.reply
    if reply:
        parts.append(duration(reply.seconds))
        if reply.first_token_seconds is not None:
            parts.append(f"first token {duration(reply.first_token_seconds)}")
        if usage := reply.usage:
            parts.append(f"{usage.input:,} in ({usage.cached:,} cached), {usage.output:,} out")
            parts += [] if usage.cost is None else [money(usage.cost)]
        parts += [] if reply.ending == "complete" else [reply.ending]
    return " · ".join(parts)


def call_summary(step: CallStep) -> str:
    parts = [step.state.replace("_", " ")]
    parts += [step.ready.effect] if step.ready else []
    parts += [duration(step.seconds)] if step.seconds else []
    if decided := step.decided:
        verb = "denied" if not decided.approved else "approved" if decided.edited is None else "edited and approved"
        parts.append(f"{verb} by {decided.by}")
    return " · ".join(parts)


def _indented(text: str) -> str:
    return "    " + text.replace("\n", "\n    ")


def _text(info: SessionInfo, trace: Trace) -> str:
    lines = [f"{info.id}  {info.date}  {info.title}", f"workspace: {info.workspace}"]
    for step in trace.steps:
        if isinstance(step, Words):
            lines += ["", f"{step.speaker}:", _indented(step.text)]
        elif isinstance(step, RequestStep):
            lines += ["", f"request {step.number}: {request_summary(step)}"]
            lines += [_indented(step.reply.text)] if step.reply and step.reply.text else []
        else:
            lines += [f"  call {step.call.number}: {step.tool} {step.arguments}", _indented(call_summary(step))]
            lines += [_indented(f"→ {step.ended.result}")] if step.ended else []
    return "\n".join(lines)


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}{language}\n{text}\n{fence}"


def _inline(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>#&])", r"\\\1", " ".join(text.split()))


def _quoted(text: str) -> str:
    """In a quote, a fence that the model left open cannot swallow the rest of the page."""
    return "> " + text.replace("\n", "\n> ")


def _markdown(info: SessionInfo, trace: Trace) -> str:
    blocks = [f"# {_inline(info.title)}", f"Session {info.id}, {info.date}"]
    for step in trace.steps:
        if isinstance(step, Words):
            blocks += [f"## {step.speaker.capitalize()}", _fenced(step.text, "text")]
        elif isinstance(step, RequestStep):
            blocks += ["## Model", f"*{_inline(request_summary(step))}*"]
            blocks += [_quoted(step.reply.text)] if step.reply and step.reply.text else []
        else:
            blocks += [f"### {_inline(step.tool)}", _inline(call_summary(step)), _fenced(step.arguments, "json")]
            blocks += [_fenced(step.ended.result)] if step.ended else []
    return "\n\n".join(blocks)


def _html(info: SessionInfo, trace: Trace) -> str:
    import jinja2
    from markdown_it import MarkdownIt

    markdown = MarkdownIt("js-default").disable("image")  # No raw HTML, and nothing to fetch.
    source = Path(__file__).with_name("export.html.jinja").read_text(encoding="utf-8")
    return (
        jinja2.Environment(autoescape=True)
        .from_string(source)
        .render(
            info=info,
            steps=trace.steps,
            markdown=markdown.render,
            request_summary=request_summary,
            call_summary=call_summary,
        )
    )


def import_session(store: Store, path: Path, workspace: Path) -> SessionInfo:
    try:
        document: dict[str, Any] = json.loads(read_user_text(path))
        if document["format"] != FORMAT:
            raise ValueError(f"its format is not {FORMAT!r}")
        if document["version"] > VERSION:
            raise ToolchatError(f"{path} has version {document['version']}, from a newer toolchat. Upgrade this one.")
        records = [ev.Record(float(e["at"]), codec.decode(e["type"], to_json(e))) for e in document["events"]]
        info = SessionInfo.new(workspace, title=whole_characters(str(document["session"]["title"])))
        if (trace := Trace(records)).requests:
            json.loads(trace.body(trace.requests[-1]))  # Each body builds on the one before.
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        raise ToolchatError(f"{path} is not a session exported by `toolchat sessions export`: {cause}.") from None
    store.append(info, records)
    return info
