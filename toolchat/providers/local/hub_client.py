"""Makes downloads from Hugging Face follow the same proxies and certificates as other requests."""

from collections.abc import Mapping

import httpx2
import huggingface_hub
from huggingface_hub.errors import OfflineModeIsEnabled

from toolchat.util.network.certificates import load_certificates
from toolchat.util.network.routing import RoutedTransport


def route_downloads(variables: Mapping[str, str]) -> None:
    """Replace the hub's client, for this whole process."""

    def make_client() -> httpx2.Client:
        return httpx2.Client(
            transport=RoutedTransport(variables, load_certificates(variables)),
            event_hooks={"request": [_refuse_if_offline]},
            follow_redirects=True,
            timeout=None,  # The hub gives each request its own.
        )

    huggingface_hub.set_client_factory(make_client)


def _refuse_if_offline(_request: httpx2.Request) -> None:
    """The hub leaves this check to its client."""
    if huggingface_hub.is_offline_mode():
        raise OfflineModeIsEnabled("HF_HUB_OFFLINE is set")
