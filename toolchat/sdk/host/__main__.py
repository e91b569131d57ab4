"""Starts a host in the current folder, which is the workspace."""

# ruff: noqa: E402

import gc

gc.disable()  # The imports leave no garbage, and looking for it would take a tenth of their time.

from functools import partial
from pathlib import Path

from toolchat.sdk.host.channel import Channel
from toolchat.sdk.host.imports import ImportWatcher
from toolchat.sdk.host.loading import PluginImporter
from toolchat.sdk.host.processes import adopt_orphans
from toolchat.sdk.host.server import Server
from toolchat.sdk.host.service import Service
from toolchat.sdk.messages import NO_REQUEST

gc.freeze()
gc.enable()


def main(*, is_users_python: bool) -> None:
    adopt_orphans()
    workspace = Path.cwd()
    channel = Channel.take_standard_streams()
    watcher = ImportWatcher(partial(channel.send, NO_REQUEST))
    watcher.install()
    importer = PluginImporter(workspace, watcher, is_users_python=is_users_python)
    Server(channel, Service(workspace, importer)).serve()


if __name__ == "__main__":
    main(is_users_python=False)
