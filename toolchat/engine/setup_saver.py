"""Keeps a session's stored setup in step with its conversation's."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from toolchat.config.mcp.inline import InlineServer
from toolchat.config.set_fields import SetField
from toolchat.config.setup import Setup
from toolchat.core.errors import ConfigError
from toolchat.core.events import Event
from toolchat.core.status import SettingsChanged, ToolsChanged
from toolchat.engine.model import Model
from toolchat.sessions.log import SessionLog
from toolchat.util.masking import MASK, Masker
from toolchat.util.text import to_json
from toolchat.util.urls import mask_url


class SetupSaver:
    """It waits for a turn or a call, by which time the keys that must be masked are known."""

    def __init__(
        self,
        session: SessionLog,
        model: Model,
        find_setup: Callable[[], Setup],
        masker: Masker,
    ) -> None:
        self._session = session
        self._model = model
        self._find_setup = find_setup
        self._masker = masker
        self._has_started = False

    def start(self) -> None:
        """Save the setup if it has changed, and from now on whenever it does."""
        self._has_started = True
        self._save()

    def observe(self, event: Event) -> None:
        if self._has_started and isinstance(event, SettingsChanged | ToolsChanged):
            self._save()

    async def save_last(self) -> None:
        """A resumed session can be changed and left without a turn. A new one is not stored."""
        is_resumed = bool(self._session.info.updated)
        if not is_resumed or self._has_started:
            return
        with suppress(ConfigError):
            await self._model.find_key(may_wait=False)
        self.start()

    def _save(self) -> None:
        setup = _prepare_for_store(self._find_setup(), knows_keys=not self._model.awaits_key)
        if not is_stored_as(setup, self._session.setup, self._masker):
            self._session.save_setup(setup)


def _prepare_for_store(setup: Setup, *, knows_keys: bool) -> Setup:
    """Hide what the store's masker would miss: a short key in an option, or an unknown one."""
    setup = replace(setup, base_url=setup.base_url and mask_url(setup.base_url))
    mcp = [each.without_secrets() if isinstance(each, InlineServer) else each for each in setup.mcp]
    setup = replace(setup, mcp=tuple(mcp))
    if knows_keys:
        return setup
    set_fields = tuple(
        SetField(each.name, MASK) if isinstance(each.value, str | list | dict) else each
        for each in setup.set_fields
    )
    return replace(setup, system=setup.system and MASK, set_fields=set_fields)


def is_stored_as(setup: Setup, stored: Setup | None, masker: Masker) -> bool:
    if stored is None:
        return False
    written = to_json(_prepare_for_store(setup, knows_keys=True).to_dict())
    return masker.mask(written) == masker.mask(to_json(stored.to_dict()))
