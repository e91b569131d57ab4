"""Goes through the machine, the project, the tools and the server, in that order."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path

from toolchat.config.env_file import read_env_file
from toolchat.config.project_setup import find_unusable_sources
from toolchat.core.errors import CallError, ToolchatError
from toolchat.core.last_words import add_last_words
from toolchat.core.tools import Namespace
from toolchat.devtools.doctor.check import SERVER, Check, choose_next_step
from toolchat.devtools.doctor.sandbox_remedy import find_remedy
from toolchat.devtools.doctor.server import ServerExaminer
from toolchat.engine.model import Model
from toolchat.engine.workspace import Workspace
from toolchat.toolsets.plugins.interpreter import examine_interpreter
from toolchat.util.folders import PROJECT_FOLDER
from toolchat.util.formatting import pluralize

_NO_SERVER = Check(
    "note",
    SERVER,
    "none is chosen. Set a key such as OPENAI_API_KEY, or pass --base-url.",
    "Start `toolchat`. It guides you to a server, or to a model that needs no key.",
)
_NOT_TRUSTED_YET = f"{PROJECT_FOLDER}/ is not trusted yet"
_UNTRUSTED = Check(
    "note",
    "project",
    "not trusted, so its tools are off until you run `toolchat trust`",
    "Review this project's tools, and run `toolchat trust`.",
)


class Doctor:
    def __init__(self, workspace: Workspace, model: Model) -> None:
        self.suggested_config: str | None = None
        """If a probe has found that the profile should change, this is the TOML for that."""
        self._workspace = workspace
        self._model = model
        self._checks: list[Check] = []
        self._environment = workspace.settings.environment
        self._folders = self._environment.folders

    async def examine(self, *, probe: bool) -> AsyncIterator[Check]:
        """Give each check as soon as it is done, and last of all what to do next.

        Without `probe`, the server is sent nothing.
        """
        async for check in self._check_all(probe=probe):
            self._checks.append(check)
            yield check
        yield choose_next_step(self._checks)

    def reports(self, notice: str) -> bool:
        """Tell whether a check says what this notice says, or is about to."""
        problems = [each.problem for each in self._workspace.tools.namespaces if each.problem]
        problems += [check.text for check in self._checks if check.status == "bad"]
        return notice.startswith((_NOT_TRUSTED_YET, *map(self._workspace.mask, problems)))

    async def _check_all(self, *, probe: bool) -> AsyncIterator[Check]:
        yield self._check_config()
        yield await self._check_store()
        yield self._check_log()
        yield await self._check_keyring()
        yield await self._check_sandbox()
        for check in self._check_passed_variables():
            yield check
        async for check in self._check_project():
            yield check
        async for check in self._check_tools():
            yield check
        async for check in self._check_server(probe=probe):
            yield check

    def _check_config(self) -> Check:
        text = self._folders.abbreviate(self._folders.config_file)
        if not self._folders.config_file.exists():
            text += " (none; the defaults apply)"
        return Check("good", "config", text)

    async def _check_store(self) -> Check:
        sessions = self._workspace.sessions
        path = self._folders.abbreviate(sessions.path)
        inconsistency = await sessions.find_inconsistency()
        if inconsistency is not None:
            return Check(
                "bad", "sessions", f"{path}: {inconsistency}. Move it aside to start anew."
            )
        return Check("good", "sessions", f"{path}: ok")

    def _check_log(self) -> Check:
        log_file = self._environment.log.path
        path = self._folders.abbreviate(log_file)
        if log_file.exists():
            return Check("note", "log", f"{path} holds internal errors. Report them, or delete it.")
        return Check("good", "log", f"{path} (none so far)")

    async def _check_keyring(self) -> Check:
        problem = await self._workspace.find_keyring_problem()
        if problem is not None:
            return Check("note", "keyring", problem)
        return Check("good", "keyring", "it answers")

    async def _check_sandbox(self) -> Check:
        problem = await self._workspace.find_sandbox_problem()
        if problem is not None:
            remedy = await asyncio.to_thread(find_remedy, problem)
            return Check("note", "sandbox", f"no sandbox: {problem}. {remedy}")
        return Check("good", "sandbox", "bubblewrap works")

    def _check_passed_variables(self) -> list[Check]:
        given_to_tools = self._environment.masker.child_environment()
        return [
            Check(
                "note", "sandbox_env", f"{name} holds an API key, which no command gets. Drop it."
            )
            for name in self._workspace.settings.config.sandbox_env
            if name in self._environment.variables and name not in given_to_tools
        ]

    async def _check_project(self) -> AsyncIterator[Check]:
        """Only an interpreter and an env file that are in force are run and read."""
        setup = await self._workspace.read_plugin_setup()
        if not await self._workspace.project.is_trusted():
            yield _UNTRUSTED
        for problem in await asyncio.to_thread(find_unusable_sources, setup):
            yield Check("bad", "project", problem)

        variables: dict[str, str] = {}
        if setup.env_file is not None:
            try:
                masker = self._environment.masker
                variables = await asyncio.to_thread(read_env_file, setup.env_file, masker)
            except ToolchatError as error:
                yield Check("bad", "env file", str(error))
            else:
                count = pluralize(len(variables), "variable")
                yield Check(
                    "good", "env file", f"{self._folders.abbreviate(setup.env_file)}: {count}"
                )
        if setup.python is not None:
            yield await self._check_python(setup.python, variables)

    async def _check_python(self, python: Path, file_variables: dict[str, str]) -> Check:
        variables = self._environment.masker.child_environment() | file_variables
        try:
            interpreter = await examine_interpreter(python, self._workspace.path, variables)
        except CallError as error:
            return Check("bad", "python", self._workspace.mask(str(error)))
        program = self._folders.abbreviate(interpreter.program)
        version = ".".join(map(str, interpreter.version))
        return Check("good", "python", f"{program}: {version}, pydantic {interpreter.pydantic}")

    async def _check_tools(self) -> AsyncIterator[Check]:
        try:
            await self._workspace.tools.load_all()
        except ToolchatError as error:
            yield Check("bad", "tools", self._workspace.mask(str(error)))

        namespaces = sorted(self._workspace.tools.namespaces, key=lambda each: each.name)
        shipped = [each for each in namespaces if each.kind == "shipped" and not each.error]
        if shipped:
            yield Check("good", "shipped tools", ", ".join(each.name for each in shipped))
        for namespace in namespaces:
            if namespace not in shipped:
                yield self._check_namespace(namespace)

    def _check_namespace(self, namespace: Namespace) -> Check:
        mask = self._workspace.mask
        source = self._folders.abbreviate(namespace.source)
        if not namespace.error:
            tools = pluralize(len(namespace.tools), "tool")
            return Check("good", namespace.name, mask(f"{tools} from {source}"))

        remedy = f"Mend or remove {source}"
        if namespace.kind == "mcp":
            remedy = f"Mend the MCP server or its entry: {source.removeprefix('MCP: ')}"
        problem = add_last_words(namespace.error, namespace)
        return Check("bad", namespace.name, mask(f"{problem}\n    {remedy}"))

    async def _check_server(self, *, probe: bool) -> AsyncIterator[Check]:
        if self._model.server is None:
            yield _NO_SERVER
            return
        examiner = ServerExaminer(self._model.connection, self._environment)
        try:
            async for check in examiner.examine(probe=probe):
                yield check
        except ToolchatError as error:
            yield Check("bad", SERVER, self._workspace.mask(str(error)))
        self.suggested_config = examiner.suggested_config
