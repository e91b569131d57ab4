"""Reads requests, and gives each one a thread."""

import os
import queue
import threading
from dataclasses import replace
from functools import partial
from typing import NoReturn

from toolchat.sdk.host.caller import Caller
from toolchat.sdk.host.channel import Channel
from toolchat.sdk.host.failures import describe_call_failure, describe_load_failure
from toolchat.sdk.host.processes import kill_descendants, kill_group
from toolchat.sdk.host.service import Service
from toolchat.sdk.protocol import (
    Answer,
    Failure,
    Load,
    Ping,
    Reply,
    Request,
    Shutdown,
    Started,
)


class Server:
    """Answers requests on the main thread when it is free, and on new threads when it is not.

    The main thread comes first because what a plugin opened at import may be bound to it.
    """

    def __init__(self, channel: Channel, service: Service) -> None:
        self._channel = channel
        self._service = service
        self._main_is_busy = threading.Lock()
        self._for_main: queue.SimpleQueue[tuple[int, Request]] = queue.SimpleQueue()
        self._callers: dict[int, Caller] = {}

    def serve(self) -> NoReturn:
        threading.Thread(target=self._read, daemon=True).start()
        while True:
            request_id, request = self._for_main.get()
            reply = self._handle(request_id, request)
            # This comes before the reply, so that the next request finds the main thread free.
            self._main_is_busy.release()
            self._channel.send(request_id, reply)

    def _read(self) -> None:
        for envelope in self._channel.receive():
            message = envelope.message
            if isinstance(message, Request):
                self._dispatch(envelope.request_id, message)
            elif isinstance(message, Answer):
                caller = self._callers.get(envelope.request_id)
                if caller is not None:
                    caller.deliver(message)
            elif isinstance(message, Ping):
                answer = partial(self._channel.send, envelope.request_id, message)
                self._service.call_when_free(answer)
            elif isinstance(message, Shutdown):
                kill_descendants(os.getpid())
                # An ordinary exit would wait for the plugins' threads and exit handlers.
                os._exit(0)

        # toolchat is gone. Its watcher does the same, in case a tool keeps this thread from it.
        kill_descendants(os.getpid())
        kill_group(os.getpid())
        os._exit(1)

    def _dispatch(self, request_id: int, request: Request) -> None:
        if self._main_is_busy.acquire(blocking=False):
            self._for_main.put((request_id, request))
            return

        def answer() -> None:
            self._channel.send(request_id, self._handle(request_id, request))

        threading.Thread(target=answer, daemon=True).start()

    def _handle(self, request_id: int, request: Request) -> Reply | Failure:
        caller = Caller(self._channel, request_id)
        self._callers[request_id] = caller
        self._channel.send(request_id, Started(threading.get_native_id()))
        try:
            return self._service.handle(request, caller)
        except BaseException as error:  # sys.exit() in a plugin ends its call, not the host.
            if isinstance(request, Load):
                return describe_load_failure(error, request.path)
            return replace(describe_call_failure(error), outcome=caller.outcome)
        finally:
            del self._callers[request_id]
            if self._channel.is_in_fork:  # The plugin forked, and its child has come back here too.
                os._exit(0)
