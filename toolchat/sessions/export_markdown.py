"""Writes a session as a Markdown page."""

from collections.abc import Sequence

from toolchat.core.events import Media
from toolchat.core.traffic_text import write_traffic
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.markdown import write_fence, write_line, write_reply
from toolchat.sessions.pictures import describe_media, picture_url
from toolchat.sessions.setups import SetupChange, find_setup_changes
from toolchat.sessions.trace import CallStep, MessageStep, RequestStep, Trace
from toolchat.util.text import to_json


def render_markdown(info: SessionInfo, trace: Trace) -> str:
    changes = find_setup_changes(trace)
    page = _Page(info)
    for step in trace.steps:
        match step:
            case MessageStep():
                page.add_message(step)
            case RequestStep():
                if step.number in changes:
                    page.add_setup(changes[step.number])
                page.add_request(step)
            case CallStep():
                page.add_call(step)
    return page.write()


class _Page:
    def __init__(self, info: SessionInfo) -> None:
        self._blocks = [f"# {write_line(info.title)}", f"Session {info.id}, {info.date}"]
        # The pictures' data goes to the end, so that the page can be read as text too.
        self._picture_definitions: list[str] = []

    def write(self) -> str:
        return "\n\n".join(self._blocks + self._picture_definitions)

    def add_message(self, step: MessageStep) -> None:
        self._blocks += [f"## {step.speaker.capitalize()}", write_fence(step.text, "text")]
        self._add_media(step.media)

    def add_setup(self, change: SetupChange) -> None:
        if change.system_prompt is not None:
            self._blocks += [f"## {change.prompt_title}", write_fence(change.system_prompt, "text")]
        if change.tools:
            definitions = "\n".join(to_json(tool) for _, tool in change.tools)
            names = ", ".join(name for name, _ in change.tools)
            self._blocks.append(f"## {change.tools_title}")
            self._blocks += [f"Sent: {write_line(names)}", write_fence(definitions, "json")]
        if change.removed_tools:
            self._blocks.append(f"No longer sent: {write_line(', '.join(change.removed_tools))}")

    def add_request(self, step: RequestStep) -> None:
        self._blocks += ["## Model", f"*{write_line(step.summary)}*"]
        if step.reply and step.reply.text:
            self._blocks.append(write_reply(step.reply.text))

    def add_call(self, step: CallStep) -> None:
        title = f"Call {step.call.number}: {step.tool}"
        if step.ended and step.ended.outcome:
            title += f" · {step.ended.outcome}"
        self._blocks += [f"### {write_line(title)}", write_line(step.summary)]
        self._blocks.append(write_fence(step.arguments, "json"))
        if step.unedited_arguments is not None:
            self._blocks += ["Before the edit:", write_fence(step.unedited_arguments, "json")]
        self._blocks += map(write_line, step.remarks)
        if step.running and step.running.diff:
            self._blocks.append(write_fence(step.running.diff.removesuffix("\n"), "diff"))
        if step.ended:
            self._blocks.append(write_fence(step.ended.result))
            self._add_media(step.ended.media)
            if step.ended.debug:
                self._blocks += ["Traceback and output:", write_fence(step.ended.debug, "text")]
            if step.ended.traffic:
                self._blocks += ["Traffic:", write_fence(write_traffic(step.ended.traffic), "text")]

    def _add_media(self, media: Sequence[Media]) -> None:
        for each in media:
            description = write_line(describe_media(each))
            url = picture_url(each)
            if url is None:
                self._blocks.append(f"Attached: {description}")
                continue
            label = f"picture-{len(self._picture_definitions) + 1}"
            self._blocks.append(f"![{description}][{label}]")
            self._picture_definitions.append(f"[{label}]: {url}")
