"""Shows what an MCP server has said lately, in and between calls."""

from datetime import datetime
from functools import partial

from toolchat.core.traffic import TrafficLine
from toolchat.core.traffic_text import is_frame, label, name_frame, write_line
from toolchat.engine.workspace import Workspace
from toolchat.ui.dialogs.pager import Page, Pager
from toolchat.ui.render.block import Block
from toolchat.ui.render.text_blocks import wrapped_blocks
from toolchat.ui.render.traffic import line_blocks
from toolchat.ui.theme import BAD, MUTED

_REFRESH_SECONDS = 0.5


class ServerLog(Pager):
    """Keeps up with the server, also when that starts again."""

    def __init__(self, workspace: Workspace, namespace_name: str) -> None:
        self._workspace = workspace
        self._namespace_name = namespace_name
        self._shown = self._read()
        self._made: dict[TrafficLine, list[Block]] = {}
        title, problem, lines = self._shown
        super().__init__(title, self._list_pages(problem, lines))

    def on_mount(self) -> None:
        self.set_interval(_REFRESH_SECONDS, self._catch_up)

    async def _catch_up(self) -> None:
        now = self._read()
        if now != self._shown:
            self._shown = now
            title, problem, lines = now
            await self.show_pages(title, self._list_pages(problem, lines))

    def _read(self) -> tuple[str, str, list[TrafficLine]]:
        """Return the title, the server's problem if it has one, and its lines."""
        tools = self._workspace.tools
        name = self._namespace_name
        for namespace in tools.namespaces:
            if namespace.name == name:
                title = " · ".join(filter(None, [name, namespace.state, namespace.protocol]))
                problem = self._workspace.mask(namespace.problem or "")
                return title, problem, tools.list_traffic(name)
        return f"{name} · not running", "", []

    def _list_pages(self, problem: str, lines: list[TrafficLine]) -> list[Page]:
        self._made = {line: self._made[line] for line in lines if line in self._made}
        text = "\n".join(write_line(_write_time(line), label(line), line.text) for line in lines)
        describe = partial(self._describe, problem, lines)
        return [
            Page("Log", partial(describe, opens_frames=False), text, follows=True),
            Page("Frames", partial(describe, opens_frames=True), text, follows=True),
        ]

    def _describe(
        self, problem: str, lines: list[TrafficLine], *, opens_frames: bool
    ) -> list[Block]:
        blocks: list[Block] = []
        for line in lines:
            time = _write_time(line)
            if is_frame(line) and not opens_frames:
                blocks += wrapped_blocks(name_frame(line), MUTED, (f"{time}  ", MUTED))
                continue
            # Indenting every frame again would take as long as the time between two refreshes.
            if line not in self._made:
                self._made[line] = line_blocks(line, time)
            blocks += self._made[line]
        if problem:
            blocks += wrapped_blocks(problem, BAD)
        return blocks or wrapped_blocks("It has said nothing yet.", MUTED)


def _write_time(line: TrafficLine) -> str:
    return datetime.fromtimestamp(line.at).astimezone().time().isoformat("milliseconds")
