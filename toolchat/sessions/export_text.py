"""Writes a session as the plain text of `sessions show`."""

from collections.abc import Sequence

from toolchat.config.setup_text import describe_setup
from toolchat.core.events import Media
from toolchat.core.traffic_text import write_traffic
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.pictures import describe_media
from toolchat.sessions.setups import SetupChange, find_setup_changes
from toolchat.sessions.trace import CallStep, MessageStep, RequestStep, Trace
from toolchat.util.text import to_json


def render_text(info: SessionInfo, trace: Trace) -> str:
    changes = find_setup_changes(trace)
    lines = [f"{info.id}  {info.date}  {info.title}", f"workspace: {info.workspace}"]
    options = describe_setup(trace.setup) if trace.setup else []
    if options:
        lines += _write_section("setup", "\n".join(options))
    for step in trace.steps:
        match step:
            case MessageStep():
                lines += _write_section(step.speaker, step.text)
                lines += _write_media(step.media)
            case RequestStep():
                if step.number in changes:
                    lines += _write_setup(changes[step.number])
                lines += ["", f"request {step.number}: {step.summary}"]
                if step.reply and step.reply.text:
                    lines.append(_indent(step.reply.text))
            case CallStep():
                lines += _write_call(step)
    return "\n".join(lines)


def _write_setup(change: SetupChange) -> list[str]:
    lines = []
    if change.system_prompt is not None:
        lines += _write_section(change.prompt_title.lower(), change.system_prompt)
    if change.tools:
        definitions = "\n".join(f"{name} {to_json(tool)}" for name, tool in change.tools)
        lines += _write_section(change.tools_title, definitions)
    if change.removed_tools:
        lines += _write_section("no longer sent", ", ".join(change.removed_tools))
    return lines


def _write_call(step: CallStep) -> list[str]:
    # Arguments that are not JSON may have line breaks.
    call = _indent(f"call {step.call.number}: {step.tool} {step.arguments}").lstrip()
    lines = [f"  {call}", _indent(step.summary)]
    if step.unedited_arguments is not None:
        lines += _write_part("before the edit", step.unedited_arguments)
    lines += map(_indent, step.remarks)
    if step.ended and step.ended.outcome:
        lines.append(_indent(f"outcome: {step.ended.outcome}"))
    if step.running and step.running.diff:
        lines += _write_part("diff", step.running.diff)
    if step.ended:
        lines.append(_indent(f"→ {step.ended.result}"))
        lines += _write_media(step.ended.media)
        if step.ended.debug:
            lines += _write_part("traceback and output", step.ended.debug)
        if step.ended.traffic:
            lines += _write_part("traffic", write_traffic(step.ended.traffic))
    return lines


def _write_section(title: str, text: str) -> list[str]:
    return ["", f"{title}:", _indent(text)]


def _write_part(title: str, text: str) -> list[str]:
    return [_indent(f"{title}:"), _indent(_indent(text.rstrip("\n")))]


def _write_media(media: Sequence[Media]) -> list[str]:
    return [_indent(f"attached: {describe_media(each)}") for each in media]


def _indent(text: str) -> str:
    return "    " + text.replace("\n", "\n    ")
