"""Checks the machine, the tools and the server, for `toolchat doctor`."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from toolchat.config.env_file import read_env_file
from toolchat.config.headers import expand_headers
from toolchat.config.profiles import GENERIC
from toolchat.config.project_setup import find_unusable_sources
from toolchat.config.schema import Profile
from toolchat.config.server import NO_SERVER, Server
from toolchat.core.errors import CallError, ToolchatError
from toolchat.core.last_words import add_last_words
from toolchat.core.tools import Json, Namespace
from toolchat.devtools.probe import Probe
from toolchat.devtools.sandbox_remedy import find_remedy
from toolchat.engine.model import Model
from toolchat.engine.workspace import Workspace
from toolchat.providers.connection import Connection
from toolchat.toolsets.plugins.interpreter import examine_interpreter
from toolchat.util.formatting import pluralize
from toolchat.util.text import to_json
from toolchat.util.urls import mask_url


@dataclass(frozen=True)
class Check:
    status: Literal["good", "note", "bad"]
    topic: str
    text: str


class Doctor:
    def __init__(self, workspace: Workspace, model: Model) -> None:
        self.suggested_config: str | None = None
        """Once a probe has ended, this is the TOML of a profile that matches its findings."""
        self._workspace = workspace
        self._model = model
        self._environment = workspace.settings.environment
        self._folders = self._environment.folders

    async def examine(self, *, probe: bool) -> AsyncIterator[Check]:
        """Give each check as soon as it is done. Without `probe`, the server is sent nothing."""
        yield self._check_config()
        yield await self._check_store()
        yield self._check_log()
        yield await self._check_keyring()
        yield await self._check_sandbox()
        for check in self._check_passed_variables():
            yield check

        async for check in self._check_project():
            yield check

        try:
            await self._workspace.tools.load_all()
        except ToolchatError as error:
            yield Check("bad", "tools", self._workspace.mask(str(error)))
        for namespace in sorted(self._workspace.tools.namespaces, key=lambda each: each.name):
            yield self._check_namespace(namespace)

        if self._model.server is None:
            yield Check("note", "server", NO_SERVER)
            return
        try:
            async for check in self._check_server(self._model.connection, probe=probe):
                yield check
        except ToolchatError as error:
            yield Check("bad", "server", self._workspace.mask(str(error)))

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
            return Check("bad", "sessions", f"{path}: {inconsistency}")
        return Check("good", "sessions", f"{path}: ok")

    def _check_log(self) -> Check:
        log_file = self._environment.log.path
        path = self._folders.abbreviate(log_file)
        if log_file.exists():
            return Check("note", "log", f"{path} holds tracebacks of internal errors")
        return Check("good", "log", f"{path} (none; there has been no internal error)")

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
            Check("note", "sandbox_env", f"{name} holds an API key, so no command is given it")
            for name in self._workspace.settings.config.sandbox_env
            if name in self._environment.variables and name not in given_to_tools
        ]

    async def _check_project(self) -> AsyncIterator[Check]:
        """Only an interpreter and an env file that are in force are run and read."""
        setup = await self._workspace.read_plugin_setup()
        if not await self._workspace.project.is_trusted():
            yield Check(
                "note", "project", "not trusted, so its tools are off: see `toolchat trust`"
            )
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

    def _check_namespace(self, namespace: Namespace) -> Check:
        if namespace.error:
            text = add_last_words(namespace.error, namespace)
            return Check("bad", namespace.name, self._workspace.mask(text))
        tools = pluralize(len(namespace.tools), "tool")
        source = self._folders.abbreviate(namespace.source)
        return Check("good", namespace.name, f"{tools} from {source}")

    async def _check_server(self, connection: Connection, *, probe: bool) -> AsyncIterator[Check]:
        if not connection.profile.embedded:
            await connection.find_key()
            yield Check("good" if connection.key.value else "note", "key", connection.key.source)
            for check in await asyncio.to_thread(self._check_route, connection.profile):
                yield check
        if not probe:
            yield Check("note", "server", f"{connection.server.title} (not contacted)")
            return

        await connection.settle_model()
        yield Check("good", "server", connection.server.title)
        settings: Json = {}
        async for finding in Probe(connection, self._environment.masker).run():
            yield Check("good" if finding.is_good else "note", finding.feature, finding.summary)
            settings |= finding.settings
        self.suggested_config = _write_profile(connection.server, settings)

    def _check_route(self, profile: Profile) -> list[Check]:
        """Show what stands between here and the server, without contacting either. This blocks."""
        import httpx2

        from toolchat.util.network.certificates import load_certificates
        from toolchat.util.network.proxies import choose_proxy

        variables = self._environment.variables
        checks = []
        headers = expand_headers(profile.headers, variables)
        if headers:
            checks.append(Check("good", "headers", ", ".join(headers)))

        try:
            url = httpx2.URL(profile.base_url)
            proxy = choose_proxy(url, variables)
        except (httpx2.ProxyError, httpx2.InvalidURL) as error:
            raise ToolchatError(str(error)) from None
        if proxy is not None:
            checks.append(Check("note", "proxy", f"requests go through {proxy}"))

        if url.scheme == "https":
            certificates = load_certificates(variables)
            if certificates.problem:
                raise ToolchatError(certificates.problem)
            if certificates.variable:
                checks.append(Check("note", "certificates", f"those in {certificates.variable}"))
        return checks


def _write_profile(server: Server, settings: Json) -> str:
    name = server.name
    fields = {"model": server.profile.model, **settings}
    if name == GENERIC:
        name = "mine"
        fields = {"base_url": mask_url(server.profile.base_url), **fields}
    lines = [f"{key} = {to_json(value)}" for key, value in fields.items()]
    return "\n".join([f"[profiles.{name}]", *lines])
