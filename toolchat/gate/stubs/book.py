"""The stubs that are in force in a workspace. Most have none, so the rest is imported late."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from toolchat.config.settings import Settings
from toolchat.config.text_files import read_user_text
from toolchat.core.approval import MadeUpResult, StubScope
from toolchat.core.broadcast import Subscriber
from toolchat.core.errors import ConfigError
from toolchat.core.events import Notice
from toolchat.core.status import SettingsChanged
from toolchat.core.tools import Json, ToolSpec
from toolchat.core.toolset import ValidatedCall
from toolchat.util.file_cache import FileCache
from toolchat.util.text import repair_surrogates, to_json
from toolchat.util.threads import finish_in_thread

if TYPE_CHECKING:
    from toolchat.gate.stubs.reading import Stub, StubFile


class _Review(NamedTuple):
    file: StubFile | None
    tools: Sequence[ToolSpec]
    unready: Collection[str]


class StubBook:
    """Its file is read again whenever it has been saved. One that cannot be is a ConfigError."""

    def __init__(self, settings: Settings, publish: Subscriber) -> None:
        given = settings.options.stubs
        self.path = given and given.absolute()
        """Without `--stubs`, there is no file until the user keeps a stub."""
        self._workspace = settings.workspace
        self._masker = settings.environment.masker
        self._publish = publish
        self._files = FileCache(_read_file)
        self._unsaved: list[Stub] = []
        self._last_review = _Review(None, (), ())
        self._keeping = asyncio.Lock()

    async def find(self, call: ValidatedCall, tools: Sequence[ToolSpec]) -> MadeUpResult | None:
        """Return the result of the first stub that matches, if one does."""
        if self.path is None and not self._unsaved:
            return None
        return await asyncio.to_thread(self._find, call, tools)

    def _find(self, call: ValidatedCall, tools: Sequence[ToolSpec]) -> MadeUpResult | None:
        from toolchat.gate.stubs.matching import find_result

        return find_result(self._read_checked(tools) + self._unsaved, call, tools)

    def _read_checked(self, tools: Sequence[ToolSpec]) -> list[Stub]:
        """A name that is misspelt in the middle of a turn must not let the real tool run."""
        from toolchat.gate.stubs.checking import check_stubs

        file = self.read()
        if file is None:
            return []
        last = self._last_review
        if file is not last.file:
            check_stubs(file, [*tools, *last.tools], last.unready)
            self._last_review = last._replace(file=file)
        return file.stubs

    def read(self) -> StubFile | None:
        """Return the file as it is now, if there is one. This blocks on the disk."""
        if self.path is None:
            return None
        try:
            return self._files.get(self.path)
        except OSError as error:
            raise ConfigError(f"{self.path} cannot be read: {error.strerror}.") from None

    def review(self, tools: Sequence[ToolSpec], unready: Collection[str]) -> list[str]:
        """Refuse a stub for an unknown tool, and warn of each that is unlikely ever to match.

        The tools of `unready` namespaces are not known yet. This blocks on the disk.
        """
        file = self.read()
        if file is None:
            return []
        from toolchat.gate.stubs.checking import check_stubs

        warnings = check_stubs(file, tools, unready)
        self._last_review = _Review(file, tools, unready)
        return warnings

    def list_files(self) -> list[Path]:
        """The model must not write its own results. This blocks on the disk."""
        return [] if self.path is None else [Path(os.path.realpath(self.path))]

    def choose_path(self) -> Path:
        """Name the file that a stub would be kept in. This blocks on the disk."""
        if self.path is not None:
            return self.path
        # A file that is there already has stubs of its own, which nobody has asked for.
        folder = self._workspace
        names = ("stubs.toml" if each == 1 else f"stubs-{each}.toml" for each in count(1))
        return next(folder / name for name in names if not os.path.lexists(folder / name))

    async def keep(self, call: ValidatedCall, result: MadeUpResult, scope: StubScope) -> None:
        """Have a result answer such calls from now on, and tell the user where it is kept."""
        from toolchat.gate.stubs.reading import Stub

        arguments = _list_arguments(call) if scope == "arguments" else {}
        result = replace(result, text=self._masker.mask(repair_surrogates(result.text)))
        stub = Stub(call.spec.name, arguments, result)
        is_new_file = self.path is None
        try:
            async with self._keeping:
                await finish_in_thread(lambda: self._save(stub))
        except ConfigError as error:
            self._unsaved.append(stub)
            notice = Notice(f"{error} The stub holds only until toolchat ends.", "warning")
        else:
            more = " This session remembers the file, and --stubs gives it to another."
            notice = Notice(f"Kept as a stub in {self.path}.{more if is_new_file else ''}")
        finally:
            self._publish(SettingsChanged())  # The session remembers a new file.
        self._publish(replace(notice, text=self._masker.mask(notice.text)))

    def _save(self, stub: Stub) -> None:
        from toolchat.gate.stubs.writing import append_stub

        written = to_json(stub.arguments)
        if self._masker.mask(written) != written:
            raise ConfigError("The arguments hold a key, which is never written to a file.")
        path = self.choose_path()
        append_stub(path, stub)
        self.path = path


def _read_file(path: Path) -> StubFile:
    from toolchat.gate.stubs.reading import StubFile

    # A pipe would be empty from the second reading on, and the real tools would run.
    if not path.is_file():
        raise ConfigError(f"{path} must be a regular file, since stubs are read for every call.")
    return StubFile(path, read_user_text(path))


def _list_arguments(call: ValidatedCall) -> Json:
    """Defaults are spelled out, or a stub for `fs.list {}` would answer for every folder."""
    given = call.arguments
    return {name: each for name, each in call.values.items() if each is not None or name in given}
