"""A catalog in a temporary workspace, driven as the engine would drive it."""

import textwrap
from dataclasses import replace
from pathlib import Path

import psutil

from tests.support.environment import write_file
from toolchat.core.errors import CallError
from toolchat.core.events import Notice
from toolchat.core.tools import find_tool
from toolchat.core.toolset import CallContext
from toolchat.toolsets.catalog import Catalog
from toolchat.toolsets.discovery import Wanted
from toolchat.toolsets.environment import Runtime, ToolEnvironment
from toolchat.toolsets.plugins.folder import PluginFolder

SUPPORT = Path(__file__).parents[1] / "support"
CONTEXT = CallContext(settings={}, result_chars=4000, sandbox=[], denied_paths=[])
IMPORTS = "import os, sys, time; from toolchat import *"


class Harness:
    def __init__(self, root, environment):
        self.workspace = root / "work"
        self.workspace.mkdir()
        self.plugin_folder = root / "plugins"
        self.folders = [PluginFolder(self.plugin_folder)]
        self.servers = {}
        self.runtime = Runtime()
        self.secrets = {}
        self.events = []
        self.progress = []
        self.environment = ToolEnvironment(
            self.workspace,
            environment.masker,
            self._find_secret,
            environment.log,
            environment.variables,
        )
        self.catalog = Catalog(self.environment, self.events.append)

    @property
    def notices(self):
        return [event.text for event in self.events if isinstance(event, Notice)]

    def plugin(self, name, source):
        """Write a plugin, after one line of imports."""
        return write_file(self.plugin_folder / name, f"{IMPORTS}\n{textwrap.dedent(source)}")

    def add_lab(self):
        self.folders.insert(0, PluginFolder(SUPPORT / "plugins"))

    async def sync(self):
        return await self.catalog.sync(lambda: Wanted(self.folders, self.servers, self.runtime))

    async def load(self):
        changed = await self.sync()
        await self.catalog.wait()
        return changed

    def namespace(self, name):
        return next(each for each in self.catalog.namespaces if each.name == name)

    def spec(self, name):
        return find_tool(self.catalog.tools, name)

    async def validate(self, tool, /, **arguments):
        spec = self.spec(tool)
        return await self.catalog.toolset(spec.namespace).validate(spec, arguments)

    async def preview(self, call):
        return await self.catalog.toolset(call.spec.namespace).preview(call, CONTEXT)

    async def run(self, call, **context):
        toolset = self.catalog.toolset(call.spec.namespace)
        return await toolset.run(call, replace(CONTEXT, **context), self._keep_progress)

    async def result(self, tool, /, **arguments):
        return await self.run(await self.validate(tool, **arguments))

    async def text(self, tool, /, **arguments):
        return (await self.result(tool, **arguments)).text

    async def error(self, tool, /, **arguments):
        try:
            result = await self.result(tool, **arguments)
        except CallError as error:
            return error
        raise AssertionError(f"the call succeeded with {result}")

    def _keep_progress(self, text, lines_above=0):
        self.progress.append(text)

    def _find_secret(self, namespace, name, on_wait):
        secret = self.secrets.get(f"{namespace}.{name}")
        if isinstance(secret, Exception):
            raise secret
        return secret


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
