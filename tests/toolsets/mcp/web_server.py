"""An MCP server of the old protocol, over streamable HTTP at /mcp and over SSE at /sse."""

import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class WebServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.endpoint = "/messages"
        self.session = 1
        self.unknown_session = (404, "")
        self.faults = {}
        """A method has a function of the handler, which answers in its place."""
        self.runs = 0
        self.headers_seen = []
        self.events = queue.Queue()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.events.put(None)
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def respond(self, status, body="", **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self):
        self.server.headers_seen.append(self.headers)
        if "GET" in self.server.faults:
            return self.server.faults["GET"](self)
        if not self.path.endswith("/sse"):
            return self.respond(405)
        events = self.server.events = queue.Queue()
        opening = f"event: endpoint\ndata: {self.server.endpoint}\n\n"
        self.respond(200, opening, content_type="text/event-stream")
        for message in iter(events.get, None):
            self.wfile.write(f"event: message\ndata: {message}\n\n".encode())
        return None

    def do_POST(self):
        server = self.server
        server.headers_seen.append(self.headers)
        self.sent = json.loads(self.rfile.read(int(self.headers["content-length"])))
        method = self.sent.get("method")
        if self.path not in ("/mcp", "/messages"):
            return self.respond(405)
        if self.headers.get("mcp-session-id", str(server.session)) != str(server.session):
            return self.respond(*server.unknown_session, content_type="application/json")
        server.runs += method == "tools/call"
        if method in server.faults:
            return server.faults[method](self)
        if "id" not in self.sent:
            return self.respond(202)
        if self.path == "/messages":
            server.events.put(self.write_reply())
            return self.respond(202)
        headers = {"content_type": "application/json", "mcp_session_id": str(server.session)}
        return self.respond(200, self.write_reply(), **headers)

    def write_reply(self):
        results = {
            "initialize": {
                "protocolVersion": "2025-03-26",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "web", "version": "1"},
            },
            "tools/list": {"tools": [{"name": "ping", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [{"type": "text", "text": "pong"}]},
        }
        reply = {"error": {"code": -32601, "message": "no such method"}}
        if self.sent["method"] in results:
            reply = {"result": results[self.sent["method"]]}
        return json.dumps({"jsonrpc": "2.0", "id": self.sent["id"], **reply})
