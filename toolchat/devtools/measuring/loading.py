"""Reads the cases of a check, together with the request that its options name."""

import asyncio
from dataclasses import replace
from pathlib import Path

from toolchat.core.broadcast import Subscriber
from toolchat.core.events import Notice
from toolchat.devtools.cases.case import Case
from toolchat.devtools.cases.reading import read_cases
from toolchat.engine.request_loading import load_request_file
from toolchat.engine.request_session import list_file_warnings
from toolchat.engine.workspace import Workspace


async def load_cases(path: Path, workspace: Workspace, notify: Subscriber) -> list[Case]:
    """Load the tools and read the cases. `--request` serves each that names no request."""
    await workspace.tools.load_all()
    options = workspace.launch.options
    if options.request is None:
        return await asyncio.to_thread(read_cases, path, workspace.tools.specs)

    request = await asyncio.to_thread(load_request_file, options.request, options.api)
    server = workspace.launch.server
    for warning in list_file_warnings(request, None if server is None else server.profile):
        notify(Notice(workspace.mask(warning), "warning"))
    tools = Case(request=request).declared_tools
    cases = await asyncio.to_thread(read_cases, path, tools)
    return [replace(case, request=case.request or request) for case in cases]
