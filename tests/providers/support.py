"""Stand-ins for the keyring and for HTTP."""

import socket
from contextlib import contextmanager

from toolchat.providers.transport import ModelInfo


class MemoryKeyring:
    """A keyring backend that keeps its entries in a dict."""

    def __init__(self):
        self.entries = {}

    def get_password(self, service, account):
        return self.entries.get((service, account))

    def set_password(self, service, account, password):
        self.entries[service, account] = password

    def delete_password(self, service, account):
        del self.entries[service, account]


class BrokenKeyring:
    def get_password(self, service, account):
        raise RuntimeError("no backend")


class FakeTransport:
    def __init__(self, base_url, key, models):
        self.base_url = base_url
        self.key = key
        self.is_closed = False
        self._models = models

    async def list_models(self):
        return [ModelInfo(name) for name in self._models]

    async def close(self):
        self.is_closed = True


@contextmanager
def refusing_url():
    """Hold a loopback port on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/v1"


def gemini_429(period, wait):
    """Make the body of Gemini's 429, for a quota `PerMinute` or `PerDay`."""
    violation = {"quotaId": f"GenerateRequests{period}PerProjectPerModel-FreeTier"}
    error = {
        "code": 429,
        "message": "You exceeded your current quota, please check your plan and billing details.",
        "status": "RESOURCE_EXHAUSTED",
        "details": [
            {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation]},
            {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": wait},
        ],
    }
    return [{"error": error}]
