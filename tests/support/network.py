"""A web site and a proxy on loopback, for tests of the way to a server."""

import json
import select
import socket
import ssl
import threading
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler
from socketserver import StreamRequestHandler, ThreadingTCPServer

from tests.support.server import Http

# Only the proxy is ever given this name, and it leads every name to its one site.
REMOTE_HOST = "llm.test"
MODELS = Http(200, {"data": [{"id": "mock"}]})
OK = Http(200, {"choices": [{"message": {"content": "ok"}, "finish_reason": "stop"}]})

_POLL_SECONDS = 0.01


def resolve_only_loopback(monkeypatch):
    """Have every other name fail as an unknown one does, with no question to any DNS server."""
    resolve = socket.getaddrinfo

    def resolve_loopback(host, *arguments, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback)


class _Listener(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.port = self.server_address[1]
        self.host = f"127.0.0.1:{self.port}"
        threading.Thread(target=self.serve_forever, args=[_POLL_SECONDS], daemon=True).start()

    def handle_error(self, request, client_address):
        """Clients hang up, and handshakes fail, on purpose."""

    def close(self):
        self.shutdown()
        self.server_close()


@dataclass
class Visit:
    path: str
    headers: Message


class Site(_Listener):
    """Answers GET and POST by their path, with or without its query. `certificate` is trustme's."""

    def __init__(self, certificate=None):
        self.pages = {"/v1/models": MODELS, "/v1/chat/completions": OK}
        self.fallback = Http(404, "404 page not found")
        self.visits = []
        self._tls = None
        if certificate is not None:
            self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(self._tls)
        super().__init__(_SiteHandler)
        self.address = f"{'https' if self._tls else 'http'}://{self.host}"
        self.url = f"{self.address}/v1"

    @property
    def paths(self):
        return [visit.path for visit in self.visits]

    def finish_request(self, request, client_address):
        if self._tls is None:
            super().finish_request(request, client_address)
            return
        with self._tls.wrap_socket(request, server_side=True) as secured:
            super().finish_request(secured, client_address)


class _SiteHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        site = self.server
        site.visits.append(Visit(self.path, self.headers))
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        # A proxy passes the whole address on.
        path = self.path.removeprefix(f"http://{REMOTE_HOST}")
        page = site.pages.get(path) or site.pages.get(path.partition("?")[0], site.fallback)
        body = page.body if isinstance(page.body, str) else json.dumps(page.body)

        self.send_response(page.status)
        self.send_header("Content-Length", str(len(body.encode())))
        for name, value in page.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    do_POST = do_GET


class Proxy(_Listener):
    """Speaks HTTP and SOCKS 5 on one port. Whatever it is asked for, it connects to `site`."""

    def __init__(self, site):
        self.site = site
        self.asked = []
        self.refusal = None
        """If this is a status and its reason, each HTTP request gets it."""
        super().__init__(_ProxyHandler)


class _ProxyHandler(StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        if self.connection.recv(1, socket.MSG_PEEK) == b"\x05":
            self._handle_socks()
        else:
            self._handle_http()

    def _handle_socks(self):
        _, method_count = self.rfile.read(2)
        self.rfile.read(method_count)
        self.wfile.write(b"\x05\x00")
        name_length = self.rfile.read(5)[4]
        name_and_port = self.rfile.read(name_length + 2)
        self.server.asked.append(f"SOCKS {name_and_port[:-2].decode()}")
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        self._relay()

    def _handle_http(self):
        head = b""
        for line in self.rfile:
            head += line
            if line == b"\r\n":
                break
        self.server.asked.append(head.decode().partition(" HTTP/")[0])
        if self.server.refusal is not None:
            self.wfile.write(
                f"HTTP/1.1 {self.server.refusal}\r\nContent-Length: 0\r\n\r\n".encode()
            )
            while self.connection.recv(65536):  # Closing on unread bytes would reset the client.
                pass
        elif head.startswith(b"CONNECT"):
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            self._relay()
        else:
            self._relay(head)

    def _relay(self, head=b""):
        with socket.create_connection(self.server.site.server_address) as site, suppress(OSError):
            site.sendall(head)
            others = {site: self.connection, self.connection: site}
            while True:
                source = select.select(list(others), [], [])[0][0]
                data = source.recv(65536)
                if not data:
                    return
                others[source].sendall(data)
