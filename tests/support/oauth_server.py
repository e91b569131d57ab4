"""An MCP server on loopback that is its own authorization server, and a browser for it."""

import base64
import hashlib
import http.client
import json
import queue
import secrets
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

# Each tool needs the scope of its own name, and answers with the token that it was called with.
TOOLS = ("read", "write", "admin")


def approve(address):
    """Agree in a browser, and return the address to which that is sent back."""
    parts = urlsplit(address)
    connection = http.client.HTTPConnection(parts.netloc)
    try:
        connection.request("GET", f"{parts.path}?{parts.query}")
        return connection.getresponse().getheader("Location")
    finally:
        connection.close()


class OAuthServer(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, certificate=None, host=None):
        """With trustme's certificate for `host`, it can be reached only through a proxy."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        if certificate is not None:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(tls)
            self.socket = tls.wrap_socket(self.socket, server_side=True)
            self.origin = f"https://{host}"
        self.url = f"{self.origin}/mcp"
        self.issuer = self.origin
        self.open_methods = set()
        """These need no token."""
        self.bad_methods = set()
        """These get a 400 before any token is looked at."""
        self.registers_clients = True
        self.denies = False
        self.refresh_error = None
        self.clients = {}
        self.authorizations = []
        self.access_tokens = {}
        self.refresh_tokens = {}
        self.token_requests = []
        self.revoked = []
        self.authorization_headers = []
        self.stream = queue.Queue()
        self._codes = {}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, request, client_address):
        """Clients hang up on purpose."""

    def close(self):
        self.stream.put(None)
        self.shutdown()
        self.server_close()

    def describe(self):
        metadata = {
            "issuer": self.issuer,
            "authorization_endpoint": f"{self.origin}/authorize",
            "token_endpoint": f"{self.origin}/token",
            "revocation_endpoint": f"{self.origin}/revoke",
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": ["client_secret_post"],
        }
        if self.registers_clients:
            metadata["registration_endpoint"] = f"{self.origin}/register"
        return metadata

    def register(self):
        client_id = f"client-{len(self.clients)}"
        self.clients[client_id] = f"secret-{secrets.token_hex(8)}"
        return {"client_id": client_id, "client_secret": self.clients[client_id]}

    def authorize(self, address):
        """Return the address to which the browser is sent back."""
        query = dict(parse_qsl(urlsplit(address).query))
        self.authorizations.append(query)
        code = secrets.token_hex(8)
        self._codes[code] = query
        answer = {"error": "access_denied"} if self.denies else {"code": code}
        return f"{query['redirect_uri']}?{urlencode(answer | {'state': query['state']})}"

    def issue(self, form):
        self.token_requests.append(form)
        if self.clients.get(form.get("client_id"), "") != form.get("client_secret"):
            description = f"{form.get('client_secret')} is wrong"
            return 401, {"error": "invalid_client", "error_description": description}
        if form["grant_type"] == "refresh_token":
            if self.refresh_error is not None:
                return self.refresh_error
            scopes = self.refresh_tokens.pop(form["refresh_token"], None)
        else:
            scopes = self._redeem(form)
        if scopes is None:
            return 400, {"error": "invalid_grant"}

        access = f"access-{secrets.token_hex(8)}"
        refresh = f"refresh-{secrets.token_hex(8)}"
        self.access_tokens[access] = scopes
        self.refresh_tokens[refresh] = scopes
        return 200, {"access_token": access, "refresh_token": refresh, "expires_in": 3600}

    def _redeem(self, form):
        query = self._codes.pop(form["code"], {})
        digest = hashlib.sha256(form["code_verifier"].encode()).digest()
        if base64.urlsafe_b64encode(digest).decode().rstrip("=") != query.get("code_challenge"):
            return None
        return query.get("scope", "").split()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        server = self.server
        parts = urlsplit(self.path)
        if parts.path == "/.well-known/oauth-protected-resource":
            self._send(200, {"resource": server.origin, "authorization_servers": [server.issuer]})
        elif parts.path.startswith("/.well-known/oauth-authorization-server"):
            self._send(200, server.describe())
        elif parts.path == "/authorize":
            self._send(302, Location=server.authorize(self.path))
        elif parts.path != "/sse":
            self._send(405)
        elif self._admits({}):
            self._stream()

    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.path == "/register":
            self._send(201, server.register())
        elif self.path == "/token":
            self._send(*server.issue(dict(parse_qsl(body))))
        elif self.path == "/revoke":
            server.revoked.append(dict(parse_qsl(body))["token"])
            self._send(200)
        elif self.path == "/sse":
            self._send(405)
        elif self._admits(message := json.loads(body)):
            self._answer(message)

    @property
    def _token(self):
        return self.headers.get("Authorization", "").removeprefix("Bearer ")

    def _admits(self, message):
        self.server.authorization_headers.append(self.headers.get("Authorization"))
        if message.get("method") in self.server.bad_methods:
            self._send(400)
            return False
        if message.get("method") in self.server.open_methods:
            return True
        scopes = self.server.access_tokens.get(self._token)
        needed = message.get("params", {}).get("name")
        if scopes is None:
            self._send(401, **{"WWW-Authenticate": 'Bearer scope="read"'})
            return False
        if needed is not None and needed not in scopes:
            challenge = f'Bearer error="insufficient_scope", scope="{needed}"'
            self._send(403, **{"WWW-Authenticate": challenge})
            return False
        return True

    def _answer(self, message):
        if "id" not in message:
            self._send(202)
            return
        results = {
            "initialize": {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "guarded", "version": "1"},
            },
            "tools/list": {
                "tools": [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]
            },
            "tools/call": {"content": [{"type": "text", "text": f"done for {self._token}"}]},
        }
        reply = {"jsonrpc": "2.0", "id": message["id"]}
        if message["method"] in results:
            reply["result"] = results[message["method"]]
        else:
            reply["error"] = {"code": -32601, "message": "no such method"}

        if self.path == "/messages":
            self.server.stream.put(reply)
            self._send(202)
        else:
            self._send(200, reply)

    def _stream(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(b"event: endpoint\ndata: /messages\n\n")
        for reply in iter(self.server.stream.get, None):
            self.wfile.write(f"event: message\ndata: {json.dumps(reply)}\n\n".encode())

    def _send(self, status, body=None, **headers):
        data = b"" if body is None else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)
