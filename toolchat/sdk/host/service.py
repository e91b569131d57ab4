"""The four things that a host does: load, prepare, preview and run."""

import base64
import importlib
import inspect
import shlex
import sys
import threading
import time
import traceback
from collections.abc import Callable, Coroutine
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from toolchat.plugin import DECLARATION, Context, File, Image, Preview, ToolError
from toolchat.text import head_and_tail, one_line
from toolchat.toolbox.host.loading import PACKAGE_PREFIX, import_plugin
from toolchat.toolbox.host.signature import Signature, canonical
from toolchat.toolbox.namespace import MEDIA_BYTES, STORED_RESULT_CHARS

Message = dict[str, Any]
_PROGRESS_CHARS = 2000
_PROGRESS_SECONDS = 0.05


class Service:
    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        self._tools: dict[str, Signature] = {}

    def handle(self, request: Message, ask_secret: Callable[[str], str], report: Callable[[str], None]) -> Any:
        if request["op"] == "load":
            return self._load(Path(request["path"]))
        if (tool := self._tools.get(request["tool"])) is None:
            raise ToolError(f"{request['tool']} is no longer in its plugin")
        values, subjects = tool.validate(request["arguments"], self._workspace)
        if request["op"] == "prepare":
            return {"canonical": canonical(values), "subjects": vars(subjects)}
        if vars(subjects) != request["subjects"]:
            raise ToolError("a path leads elsewhere than when the call was approved, so nothing was done")
        context = self._context(request, ask_secret, report)
        values = tool.with_context(values, context)
        if request["op"] == "run":
            return _result(self._call(tool.function, values))
        assert tool.declared.preview
        wanted = inspect.signature(tool.declared.preview).parameters
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in wanted.values()):
            values = {name: value for name, value in values.items() if name in wanted}
        shown = self._call(tool.declared.preview, values)
        shown = shown if isinstance(shown, Preview) else Preview(str(shown))
        return vars(shown) | {"text": head_and_tail(shown.text, STORED_RESULT_CHARS)}

    def _load(self, path: Path) -> Message:
        module = import_plugin(path)
        specs, problems = [], {}
        for name, value in list(vars(module).items()):
            if not inspect.isfunction(value) or not hasattr(value, DECLARATION) or name.startswith("_"):
                continue
            home = value.__module__.split(".")
            if home[0].startswith(PACKAGE_PREFIX) and home[1] != path.stem and not home[1].startswith("_"):
                continue  # Another plugin's tool, imported to be called.
            try:
                tool = Signature(path.stem, name, value)
            except Exception as error:
                code = inspect.unwrap(value).__code__
                where = (code.co_filename, code.co_firstlineno, 0, "")
                raise SyntaxError(f"{name}: {error}", where) from error
            if tool.problem:  # It can still be described, so lint can say more about it.
                problems[tool.spec.name] = tool.problem
            else:
                self._tools[tool.spec.name] = tool
            specs.append(vars(tool.spec))
        return {"description": inspect.cleandoc(module.__doc__ or ""), "tools": specs, "problems": problems}

    def _context(self, request: Message, ask_secret: Callable[[str], str], report: Callable[[str], None]) -> Context:
        def find_secret(name: str) -> str:
            full_name = f"{request['tool'].partition('.')[0]}.{name}"
            if value := ask_secret(full_name):
                return value
            raise ToolError(f"the secret {full_name} is not set; run `toolchat auth set --secret {full_name}`")

        around = request["around"]
        return Context(
            workspace=self._workspace,
            settings=around["settings"],
            result_chars=around["result_chars"],
            sandbox=around["sandbox"],
            _denied=around["denied"],
            _find_secret=find_secret,
            _report=_Throttle(report).offer,
        )

    @cached_property
    def _loop(self) -> Any:
        """One loop for all async tools, so that a client made in one call works in the next."""
        import asyncio

        loop = asyncio.new_event_loop()
        threading.Thread(target=loop.run_forever, daemon=True).start()
        return loop

    def _call(self, function: Callable[..., Any], values: dict[str, Any]) -> Any:
        value = function(**values)
        if not inspect.iscoroutine(value):
            return value
        import asyncio

        return asyncio.run_coroutine_threadsafe(_without_exit(value), self._loop).result()


async def _without_exit(work: Coroutine[Any, Any, Any]) -> Any:
    try:
        return await work
    except (SystemExit, KeyboardInterrupt) as error:  # Either would stop the shared loop.
        raise RuntimeError(f"the tool raised {error!r}") from error


class _Throttle:
    """Passes on the latest text, at a rate that a tight loop cannot raise."""

    def __init__(self, report: Callable[[str], None]) -> None:
        self._report = report
        self._latest = ""
        self._scheduled = threading.Lock()
        self._sent_at = 0.0

    def offer(self, text: str) -> None:
        self._latest = str(text)[-_PROGRESS_CHARS:]
        if self._scheduled.acquire(blocking=False):
            threading.Timer(max(0, self._sent_at + _PROGRESS_SECONDS - time.monotonic()), self._send).start()

    def _send(self) -> None:
        self._sent_at = time.monotonic()
        self._scheduled.release()
        self._report(self._latest)


def _result(value: Any) -> Message:
    has_media = isinstance(value, list | tuple) and any(isinstance(each, Image | File) for each in value)
    texts, media = [], []
    for part in value if has_media else [value]:
        if isinstance(part, Image | File):
            if len(part.data) > MEDIA_BYTES:
                raise ToolError(f"the tool ran, but its {part.media_type} is over {MEDIA_BYTES // 10**6} MB")
            encoded = base64.b64encode(part.data).decode()
            media.append({"media_type": part.media_type, "base64": encoded, "name": getattr(part, "name", "")})
            texts.append(f"[{part.media_type}, {len(part.data):,} bytes]")
        elif isinstance(part, str):
            texts.append(part if part.strip() else "(empty)")
        else:
            texts.append("success" if part is None else to_json(part, fallback=str, bytes_mode="base64").decode())
    return {"text": head_and_tail("\n".join(texts), STORED_RESULT_CHARS), "media": media}


def failure(error: BaseException, plugin_path: str) -> Message:
    """A short cause. At load it also has the place, and the remedy for a missing library."""
    if isinstance(error, ToolError) and not plugin_path:
        return {"error": head_and_tail(str(error), STORED_RESULT_CHARS).strip() or "the tool failed"}
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(("<frozen", importlib.__file__, str(Path(__file__).parent)))
    ]
    cause = one_line(f"{type(error).__name__}: {error}", 240).removesuffix(":")
    if isinstance(error, SyntaxError) and plugin_path:
        cause = f"{Path(error.filename or plugin_path).name}, line {error.lineno}: {one_line(str(error.msg), 400)}"
    elif own := [f for f in frames if plugin_path and f.filename.startswith(str(Path(plugin_path).parent))]:
        cause = f"{Path(own[-1].filename).name}, line {own[-1].lineno}: {cause}"
    if isinstance(error, ModuleNotFoundError) and error.name and not error.name.startswith(PACKAGE_PREFIX):
        advice = _install_advice(error.name.partition(".")[0])
        if plugin_path:
            cause += f". {advice}"
        else:
            error.add_note(advice)
    lines = [*traceback.format_list(frames), *traceback.format_exception_only(error)]
    return {"error": cause, "debug": "".join(lines)}


def _install_advice(module: str) -> str:
    """The package's name is a guess: it may differ from the module's."""
    own_project = Path("pyproject.toml").exists() and any(Path(base, module).is_dir() for base in (".", "src"))
    target = f"-e {shlex.quote(str(Path.cwd()))}" if own_project else module
    prefix, python = Path(sys.prefix), shlex.quote(sys.executable)
    if (prefix / "pipx_metadata.json").exists():
        command = f"pipx inject toolchat {target}"
    elif any(prefix.glob("**/site-packages/pip")):
        command = f"{python} -m pip install {target}"
    else:
        command = f"uv pip install --python {python} {target}"
    return f"Add the package that provides it to this installation, probably with: {command}"
