"""Answers JSON lines from toolchat. It keeps the real stdin and stdout to itself, away from plugins."""

import json
import os
import queue
import sys
import threading
from pathlib import Path
from typing import Any

from toolchat.system import adopt_orphans, kill_tree
from toolchat.toolbox.host.service import Service, failure

Message = dict[str, Any]


class Channel:
    def __init__(self, workspace: Path) -> None:
        self._incoming = os.fdopen(os.dup(0), "rb")
        self._outgoing = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._write_lock = threading.Lock()
        self._main_is_busy = threading.Lock()
        self._for_main: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._answers: dict[int, queue.SimpleQueue[str]] = {}
        self._service = Service(workspace)

    def serve(self) -> None:
        """Work stays on the main thread when it can: what a plugin opened at import may be bound to it."""
        threading.Thread(target=self._read, daemon=True).start()
        while True:
            request = self._for_main.get()
            reply = self._handle(request)
            self._main_is_busy.release()
            self._send(reply)

    def _read(self) -> None:
        for line in self._incoming:
            request = json.loads(line)
            if request["op"] == "answer":
                self._answers[request["id"]].put(request["value"])
            elif self._main_is_busy.acquire(blocking=False):
                self._for_main.put(request)
            else:
                threading.Thread(target=lambda r=request: self._send(self._handle(r)), daemon=True).start()
        kill_tree(os.getpid())  # toolchat is gone.

    def _handle(self, request: Message) -> Message:
        number = request["id"]
        answers = self._answers[number] = queue.SimpleQueue()

        def ask_secret(name: str) -> str:
            self._send({"id": number, "secret": name})
            return answers.get()

        def report(text: str) -> None:
            self._send({"id": number, "progress": text})

        try:
            reply = {"value": self._service.handle(request, ask_secret, report)}
        except BaseException as error:  # sys.exit() in a plugin ends its call, not the host.
            reply = failure(error, request.get("path", ""))
        del self._answers[number]
        return {"id": number, **reply}

    def _send(self, message: Message) -> None:
        with self._write_lock:
            self._outgoing.write(json.dumps(message).encode() + b"\n")
            self._outgoing.flush()


if __name__ == "__main__":
    adopt_orphans()
    sys.stdout = sys.stderr
    sys.stderr.reconfigure(write_through=True)  # type: ignore[union-attr]
    Channel(Path.cwd()).serve()
