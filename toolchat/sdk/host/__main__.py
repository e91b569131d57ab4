"""Starts a host in the current folder, which is the workspace."""

from pathlib import Path

from toolchat.sdk.host.channel import Channel
from toolchat.sdk.host.loading import PluginImporter
from toolchat.sdk.host.processes import adopt_orphans
from toolchat.sdk.host.server import Server
from toolchat.sdk.host.service import Service

if __name__ == "__main__":
    adopt_orphans()
    Server(Channel.take_standard_streams(), Service(Path.cwd(), PluginImporter())).serve()
