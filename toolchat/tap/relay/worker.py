"""The relay's process. Its stdin is the channel to the engine, and it ends when that does."""

import asyncio
import resource
import socket
import sys
from contextlib import AsyncExitStack, suppress

import httpx2

from toolchat.tap.relay import messages as m
from toolchat.tap.relay.channel import Channel
from toolchat.tap.relay.headers import keep_undecodable_bytes
from toolchat.tap.relay.reporter import Reporter
from toolchat.tap.relay.routes import Provider
from toolchat.tap.relay.server import Server
from toolchat.tap.relay.upstream import Upstream
from toolchat.util.network.certificates import load_certificates

_WANTED_FILES = 10_240


async def serve(end: socket.socket) -> None:
    channel = await Channel.open(end)
    messages = channel.read()
    setup = await anext(messages, None)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(channel.close)
        if not isinstance(setup, m.Setup):
            return
        reporter = Reporter(channel, setup.limits)
        stack.callback(reporter.flush)
        try:
            server = Server(_open_upstreams(setup, stack), reporter, is_gated=setup.is_gated)
            stack.push_async_callback(server.close)
            channel.send(m.Listening(await server.start()))
        except (ValueError, httpx2.InvalidURL) as error:
            channel.send(m.Failed(f"The upstream's address cannot be used: {error}."))
            return
        except OSError as error:
            channel.send(m.Failed(f"The relay cannot listen on 127.0.0.1: {error}."))
            return
        async for message in messages:
            if not isinstance(message, m.Command):
                break
            server.obey(message)
        reporter.is_stopping = True


def _open_upstreams(setup: m.Setup, stack: AsyncExitStack) -> dict[Provider, Upstream]:
    certificates = load_certificates(setup.variables)
    urls: dict[Provider, str] = {
        "openai": setup.upstreams.openai,
        "anthropic": setup.upstreams.anthropic,
    }
    upstreams = {}
    for provider, url in urls.items():
        upstreams[provider] = Upstream(url, setup.variables, certificates)
        stack.push_async_callback(upstreams[provider].close)
    return upstreams


def _allow_many_connections() -> None:
    """Each stream takes two files, and macOS allows 256 unless it is asked for more."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _WANTED_FILES if hard == resource.RLIM_INFINITY else min(_WANTED_FILES, hard)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


if __name__ == "__main__":
    keep_undecodable_bytes()
    _allow_many_connections()
    asyncio.run(serve(socket.socket(fileno=sys.stdin.fileno())))
