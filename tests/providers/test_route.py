import ssl
import threading

import httpx2

from toolchat.providers.route import Route
from toolchat.util.network.certificates import Certificates


async def test_the_look_for_tls_loads_the_certificates_off_the_event_loop(server, monkeypatch):
    threads = []

    def create_context(**options):
        threads.append(threading.current_thread())
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

    monkeypatch.setattr(httpx2, "create_ssl_context", create_context)
    route = Route(server.url, {}, Certificates(), None)

    await route.refuse_missing_tls(httpx2.ReadError(""))

    [thread] = threads
    assert thread is not threading.current_thread()
