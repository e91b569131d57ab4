"""Carries pdb's questions to toolchat, and its answers back."""

import queue
import threading

from toolchat.sdk.host.caller import StoppedError, find_caller
from toolchat.sdk.host.channel import Channel
from toolchat.sdk.messages import NO_REQUEST, Paused, PdbCommand, Resumed


class Session:
    """The debugging that one thread does for one request."""

    def __init__(self, channel: Channel, request_id: int, stopping: threading.Event) -> None:
        self.request_id = request_id
        self.thread = threading.get_ident()
        self.is_over = False
        self.is_running = False
        """It has had a command, and has not stopped since."""
        self._channel = channel
        self._stopping = stopping
        self._commands: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._has_asked = False

    def ask(self, paused: Paused) -> str | None:
        """Wait for a command. There is none if toolchat has nobody to ask."""
        command = None
        if not self._stopping.is_set():
            self._has_asked = True
            self.is_running = False
            self._channel.send(self.request_id, paused)
            command = self._commands.get()
            self.is_running = True
        if self._stopping.is_set():
            raise StoppedError
        return command

    def deliver(self, command: str | None) -> None:
        self._commands.put(command)

    def resume(self) -> None:
        """Tell toolchat that the code runs freely, although it may meet another breakpoint."""
        if self._has_asked:
            self._has_asked = False
            self._channel.send(self.request_id, Resumed(self.thread))

    def close(self) -> None:
        self.resume()
        self.is_over = True


class Breakpoints:
    """Holds the latest session of each thread."""

    def __init__(self, channel: Channel, stopping: threading.Event) -> None:
        self._channel = channel
        self._stopping = stopping
        self._sessions: dict[int, Session] = {}

    def open_session(self) -> Session | None:
        """Return None where no answer could come."""
        if self._channel.is_in_fork or self._stopping.is_set():
            return None
        caller = find_caller()
        request_id = NO_REQUEST if caller is None else caller.request_id
        # A thread has one tracer, so a new session ends the one before.
        earlier = self._sessions.get(threading.get_ident())
        if earlier is not None and not earlier.is_over:
            if earlier.request_id == request_id:
                return earlier
            earlier.close()
        session = Session(self._channel, request_id, self._stopping)
        self._sessions[session.thread] = session
        return session

    def deliver(self, command: PdbCommand) -> None:
        self._sessions[command.thread].deliver(command.line)

    def end_request(self, request_id: int) -> None:
        """Keep a tracer that is left from stopping in a later call.

        A thread or a task that has outlived its call and is paused still needs its answer.
        """
        for session in list(self._sessions.values()):
            if session.request_id == request_id and session.is_running:
                session.close()

    def wake_all(self) -> None:
        """Let each paused thread find that the host is stopping."""
        for session in list(self._sessions.values()):
            session.deliver(None)
