"""Checks the key, the way to the server, and which tool features the server honours."""

import asyncio
import re
import shlex
from collections.abc import AsyncIterator, Collection
from itertools import chain, count

from toolchat.config.files import list_written_profiles
from toolchat.config.headers import expand_headers
from toolchat.config.profiles import GENERIC
from toolchat.config.server import Server
from toolchat.core.errors import ToolchatError
from toolchat.core.tools import Json
from toolchat.devtools.doctor.check import SERVER, Check
from toolchat.devtools.doctor.probe import Finding, Probe
from toolchat.providers.connection import Connection
from toolchat.util.environment import Environment
from toolchat.util.text import to_json
from toolchat.util.urls import mask_url

_NEW_PROFILE = "mine"


class ServerExaminer:
    def __init__(self, connection: Connection, environment: Environment) -> None:
        self.suggested_config: str | None = None
        """If a probe has found that the profile should change, this is the TOML for that."""
        self._connection = connection
        self._environment = environment

    async def examine(self, *, probe: bool) -> AsyncIterator[Check]:
        """Raise ToolchatError if the server cannot be used."""
        connection = self._connection
        if not connection.profile.embedded:
            yield await self._check_key()
            for check in await asyncio.to_thread(self._check_route):
                yield check
        if not probe:
            step = "Run `toolchat doctor` without --no-probe, to try the server."
            yield Check("good", SERVER, f"{connection.server.title} (not contacted)", step)
            return

        await connection.settle_model()
        findings = Probe(connection, self._environment.masker).run()
        first = await anext(findings)  # Until it has answered, the server is not known to be good.
        yield Check("good", SERVER, connection.server.title)
        yield _describe(first)
        settings = dict(first.settings)
        async for finding in findings:
            yield _describe(finding)
            settings |= finding.settings
        yield await self._check_profile(settings)

    async def _check_key(self) -> Check:
        connection = self._connection
        await connection.find_key()
        if connection.key.value:
            return Check("good", "key", connection.key.source)
        if connection.lacks_key:
            step = f"Give {connection.server.place} a key, or start `toolchat` to be asked for one."
            return Check("note", "key", connection.key_advice, step)
        return Check("good", "key", "none, which is fine unless the server asks for one")

    def _check_route(self) -> list[Check]:
        """Show what stands between here and the server, without contacting either. This blocks."""
        import httpx2

        from toolchat.util.network.certificates import load_certificates
        from toolchat.util.network.proxies import choose_proxy

        profile = self._connection.profile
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
            checks.append(Check("good", "proxy", f"requests go through {proxy}"))

        if url.scheme == "https":
            certificates = load_certificates(variables)
            if certificates.problem:
                raise ToolchatError(certificates.problem)
            if certificates.variable:
                checks.append(Check("good", "certificates", f"those in {certificates.variable}"))
        return checks

    async def _check_profile(self, settings: Json) -> Check:
        server = self._connection.server
        is_named = server.name != GENERIC
        if is_named and all(getattr(server.profile, key) == settings[key] for key in settings):
            step = "All is well. Start `toolchat`, with the same options."
            return Check("good", "profile", f"{server.name} matches the server", step)

        config_file = self._environment.folders.config_file
        written = await asyncio.to_thread(list_written_profiles, config_file)
        name = server.name if is_named else _choose_new_name(written)
        heading = _write_heading(name)
        if name in written:  # TOML allows no second table of that name.
            step = f"Set the keys above in the config's {heading}, keep its other keys"
            heading = f"# In your {heading}:"
        else:
            step = "Put the profile above in the config"
        step += f", and start `toolchat --profile {shlex.quote(name)}`."
        self.suggested_config = "\n".join([heading, *_write_keys(server, settings)])
        if is_named:
            return Check("note", "profile", f"{name} differs from what the server does", step)
        return Check("good", "profile", "none names this server", step)


def _describe(finding: Finding) -> Check:
    if finding.is_good:
        return Check("good", finding.feature, finding.summary)
    remedy = "the profile can do without it" if finding.has_workaround else "do not rely on it"
    return Check("note", finding.feature, f"{finding.summary.rstrip('.')}; {remedy}")


def _choose_new_name(taken: Collection[str]) -> str:
    numbered = (f"{_NEW_PROFILE}{number}" for number in count(2))
    return next(name for name in chain([_NEW_PROFILE], numbered) if name not in taken)


def _write_heading(name: str) -> str:
    is_bare_key = re.fullmatch(r"[A-Za-z0-9_-]+", name)
    return f"[profiles.{name if is_bare_key else to_json(name)}]"


def _write_keys(server: Server, settings: Json) -> list[str]:
    fields = {"model": server.profile.model, **settings}
    if server.name == GENERIC:
        fields = {"base_url": mask_url(server.profile.base_url), **fields}
    return [f"{key} = {to_json(value)}" for key, value in fields.items()]
