"""Plugins on disk, and the host that keeps a few of them loaded."""

import asyncio
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from toolchat.events import Media
from toolchat.plugin import Preview
from toolchat.specs import Subjects, ToolSpec
from toolchat.text import whole_characters
from toolchat.toolbox.namespace import CallError, Namespace, Prepared, Result, Surroundings
from toolchat.toolbox.process import HostEnded, HostProcess, Launch
from toolchat.wire.schemas import simplify

LOAD_SECONDS = 60
CHECK_SECONDS = 20
NAMESPACE_NAME = re.compile(r"[A-Za-z](?!.*__)[A-Za-z0-9_-]*(?<!_)")


@dataclass(frozen=True)
class Folder:
    path: Path
    shipped: bool = False
    trusted: Callable[[], bool] = lambda: True
    """Asked before each import, since a host that restarts reads the files again."""

    def plugins(self) -> Iterator[Path]:
        for path in sorted(self.path.iterdir()) if self.path.is_dir() and self.trusted() else ():
            is_plugin = (path / "__init__.py").is_file() or (path.suffix == ".py" and path.is_file())
            if is_plugin and not path.name.startswith(("_", ".")):
                yield path

    def version(self, plugin: Path) -> list[tuple[str, int, int]]:
        """Changes when the plugin is saved, or a sibling that it may import."""
        places = [plugin, *sorted(self.path.glob("_*"))]
        files = (file for place in places for file in (place, *sorted(place.rglob("*.py"))))
        stats = ((file, file.stat()) for file in files if file.suffix == ".py" and file.is_file())
        return [(str(file), stat.st_mtime_ns, stat.st_size) for file, stat in stats]


class PluginHost:
    """Starts a process when it is needed, and again after a crash, a timeout or a cancel."""

    def __init__(self, launch: Launch) -> None:
        self.folders: dict[str, tuple[Path, Folder]] = {}
        self._launch = launch
        self._processes: list[HostProcess] = []
        self._loaded: dict[str, list[ToolSpec]] = {}
        self._starting = asyncio.Lock()
        self._one_at_a_time = asyncio.Lock()

    async def close(self) -> None:
        processes, self._processes = self._processes, []
        await asyncio.gather(*(process.close() for process in processes))

    async def load(self, namespace: Namespace) -> None:
        try:
            if not NAMESPACE_NAME.fullmatch(namespace.name):
                raise CallError(
                    "its name must start with a letter, and hold only ASCII letters, digits, - and single _"
                )
            async with self._starting:
                namespace.description, problems, namespace.debug = await self._import(namespace.name)
            for spec in self._loaded[namespace.name]:
                (namespace.broken if spec.name in problems else namespace.tools).append(spec)
            namespace.state, namespace.error = "ready", "; ".join(map(": ".join, problems.items()))
        except CallError as error:
            namespace.state, namespace.error, namespace.debug = "failed", str(error), error.debug

    async def _import(self, name: str) -> tuple[str, dict[str, str], str]:
        """The namespace's description, what is wrong with which tool, and what it printed."""
        path, folder = self.folders[name]
        if not folder.trusted():
            raise CallError("the plugin has changed since it was trusted")
        if not (self._processes and self._processes[-1].usable):
            self._loaded = {}
            self._processes.append(HostProcess(self._launch))
            await self._processes[-1].start()
        value, debug = await self._processes[-1].request({"op": "load", "path": str(path)}, LOAD_SECONDS)
        specs = (ToolSpec(**fields) for fields in value["tools"])
        self._loaded[name] = [replace(spec, parameters=simplify(spec.parameters)) for spec in specs]
        return value["description"], value["problems"], debug

    async def _process_with(self, spec: ToolSpec) -> HostProcess:
        def ready() -> bool:
            return bool(self._processes) and self._processes[-1].usable and spec.namespace in self._loaded

        if not ready():
            async with self._starting:
                if not ready():
                    await self._import(spec.namespace)
        if spec not in self._loaded[spec.namespace]:
            raise CallError(f"{spec.name} was changed on disk after it was offered; call it again")
        return self._processes[-1]

    async def prepare(self, spec: ToolSpec, arguments: dict[str, Any]) -> Prepared:
        process = await self._process_with(spec)
        value, _ = await process.request({"op": "prepare", "tool": spec.name, "arguments": arguments}, CHECK_SECONDS)
        return Prepared(spec, arguments, value["canonical"], Subjects(**value["subjects"]))

    async def preview(self, call: Prepared, around: Surroundings) -> Preview | None:
        if not call.spec.has_preview:
            return None
        process = await self._process_with(call.spec)
        value, _ = await process.request(_message("preview", call, around), CHECK_SECONDS)
        return Preview(**value)

    async def run(self, call: Prepared, around: Surroundings, progress: Callable[[str], None]) -> Result:
        async def attempt() -> Result:
            process = await self._process_with(call.spec)
            value, debug = await process.request(_message("run", call, around), call.spec.timeout, progress)
            return Result(whole_characters(value["text"]), [Media(**each) for each in value["media"]], debug)

        try:
            return await attempt()
        except HostEnded as error:
            if error.alone or call.spec.effect != "read":
                raise
        # One of several reads crashed the process. Reads are safe to run again, and alone each shows if it was the one.
        async with self._one_at_a_time:
            return await attempt()


def _message(operation: str, call: Prepared, around: Surroundings) -> dict[str, Any]:
    return {
        "op": operation,
        "tool": call.spec.name,
        "arguments": call.arguments,
        "subjects": vars(call.subjects),
        "around": vars(around),
    }
