"""Reads requests, and gives each one a thread."""

import gc
import os
import queue
import signal
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NoReturn

from toolchat.sdk.host.breakpoints import Breakpoints
from toolchat.sdk.host.caller import Caller, StoppedError, current_caller
from toolchat.sdk.host.channel import Channel
from toolchat.sdk.host.ending import end_host
from toolchat.sdk.host.failures import describe_call_failure, describe_load_failure
from toolchat.sdk.host.hooks import after_import
from toolchat.sdk.host.output import capture_output
from toolchat.sdk.host.processes import kill_descendants, kill_group
from toolchat.sdk.host.service import Service
from toolchat.sdk.host.single_thread import advise_on_threads, may_want_single_thread
from toolchat.sdk.messages import (
    NO_REQUEST,
    Answer,
    Exiting,
    Failure,
    Load,
    PdbCommand,
    Ping,
    Queued,
    Reply,
    Request,
    Shutdown,
    Started,
    Validate,
)
from toolchat.sdk.protocol import Loaded


class Server:
    """Answers requests on the main thread when it is free, and on new threads when it is not.

    The main thread comes first because what a plugin opened at import may be bound to it.
    The requests of a plugin that has asked for a single thread wait for it.
    """

    def __init__(self, channel: Channel, service: Service) -> None:
        self._channel = channel
        self._service = service
        self._for_main: queue.SimpleQueue[tuple[Caller, Request] | None] = queue.SimpleQueue()
        self._given_to_main: set[int] = set()
        self._callers: dict[int, Caller] = {}
        self._single_thread_tools: set[str] = set()
        self._stopping = threading.Event()
        self._breakpoints = Breakpoints(channel, self._stopping)
        self._is_equipped = False

    def serve(self) -> NoReturn:
        gc.freeze()  # The search for open files at the end can pass over the host's own objects.
        signal.signal(signal.SIGINT, self._on_interrupt)
        threading.Thread(target=self._read, daemon=True).start()
        with suppress(StoppedError):
            for caller, request in iter(self._for_main.get, None):
                reply = self._handle(caller, request)
                # This comes before the reply, so that the next request finds the main thread free.
                self._given_to_main.discard(caller.request_id)
                self._reply(caller, reply)
        current_caller.set(None)
        self._channel.send(NO_REQUEST, Exiting())
        end_host()

    def _read(self) -> None:
        for envelope in self._channel.receive():
            message = envelope.message
            if isinstance(message, Request):
                self._dispatch(envelope.request_id, message)
            elif isinstance(message, Answer):
                caller = self._callers.get(envelope.request_id)
                if caller is not None:
                    caller.deliver(message)
            elif isinstance(message, PdbCommand):
                self._breakpoints.deliver(message)
            elif isinstance(message, Ping):
                answer = partial(self._channel.send, envelope.request_id, message)
                self._service.call_when_free(answer)
            elif isinstance(message, Shutdown):
                self._stop()

        # toolchat is gone. Its watcher does the same, in case a tool keeps this thread from it.
        kill_descendants(os.getpid())
        kill_group(os.getpid())
        os._exit(1)

    def _dispatch(self, request_id: int, request: Request) -> None:
        if isinstance(request, Load) and not request.is_shipped:
            self._equip()
        caller = Caller(self._channel, request_id)
        caller.needs_main_thread = self._needs_main_thread(request)

        if self._given_to_main and not caller.needs_main_thread:
            threading.Thread(
                target=lambda: self._reply(caller, self._handle(caller, request)), daemon=True
            ).start()
            return
        if self._given_to_main:
            self._channel.send(request_id, Queued())
        self._given_to_main.add(request_id)
        self._for_main.put((caller, request))

    def _needs_main_thread(self, request: Request) -> bool:
        if isinstance(request, Load):
            return may_want_single_thread(Path(request.path))
        tool = request.tool if isinstance(request, Validate) else request.invocation.tool
        return tool in self._single_thread_tools

    def _equip(self) -> None:
        """Give a developer's plugin its live output, its logs and its debugger."""
        if not self._is_equipped:
            self._is_equipped = True
            capture_output()
            after_import("logging", _show_own_logs)
            after_import("pdb", partial(_redirect_pdb, self._breakpoints))

    def _handle(self, caller: Caller, request: Request) -> Reply | Failure:
        caller.thread = threading.current_thread()
        self._callers[caller.request_id] = caller
        current_caller.set(caller)
        self._channel.send(caller.request_id, Started(threading.get_native_id()))
        try:
            if self._stopping.is_set():
                raise StoppedError
            reply = self._service.handle(request, caller)
        except BaseException as error:  # sys.exit() in a plugin ends its call, not the host.
            return _describe_failure(error, request, caller)
        finally:
            del self._callers[caller.request_id]
            current_caller.set(None)
            if self._channel.is_in_fork:  # The plugin forked, and its child has come back here too.
                os._exit(0)
            self._breakpoints.end_request(caller.request_id)
        if isinstance(reply, Loaded) and reply.single_thread:
            self._single_thread_tools.update(tool.name for tool in reply.tools)
        return reply

    def _reply(self, caller: Caller, reply: Reply | Failure) -> None:
        if not self._stopping.is_set():
            self._channel.send(caller.request_id, reply)

    def _stop(self) -> None:
        """Have the main thread end the host. Any work that is left has been abandoned."""
        self._stopping.set()
        callers = list(self._callers.values())
        for caller in callers:
            caller.stop()
        self._breakpoints.wake_all()
        if callers:  # A child may be doing that work, and must not go on during the grace.
            kill_descendants(os.getpid())
        self._for_main.put(None)

    def _on_interrupt(self, _number: int, _frame: object) -> None:
        if not self._stopping.is_set():
            raise KeyboardInterrupt
        if current_caller.get() is not None:  # Otherwise the request has just ended by itself.
            raise StoppedError


def _show_own_logs() -> None:
    from toolchat.sdk.host.logs import show_own_logs

    show_own_logs()


def _redirect_pdb(breakpoints: Breakpoints) -> None:
    from toolchat.sdk.host.remote_pdb import redirect_pdb

    redirect_pdb(breakpoints)


def _describe_failure(error: BaseException, request: Request, caller: Caller) -> Failure:
    if "bdb" in sys.modules and isinstance(error, sys.modules["bdb"].BdbQuit):
        return Failure("aborted in the debugger; it may have partly taken effect")
    if isinstance(request, Load):
        return describe_load_failure(error, request.path)
    advice = "" if caller.needs_main_thread else advise_on_threads(error)
    return replace(describe_call_failure(error), outcome=caller.outcome, advice=advice)
