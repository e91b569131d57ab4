"""What a running tool can ask of toolchat: a secret, a verdict, or to show how it fares."""

import queue
import signal
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar

from toolchat.sdk.api import ToolError
from toolchat.sdk.host.channel import Channel
from toolchat.sdk.messages import (
    Answer,
    Failure,
    Progress,
    Question,
    SecretFound,
    SecretWanted,
    UrlWanted,
)
from toolchat.sdk.protocol import MAX_RESULT_CHARS

PROGRESS_INTERVAL_SECONDS = 0.05

_THREAD_ATTRIBUTE = "_toolchat_caller"


class StoppedError(SystemExit):
    """Unwinds a call that toolchat has abandoned. No `except Exception` or event loop holds it."""


class Caller:
    """Lets the tool that runs for one request talk back to toolchat. Any thread may use it."""

    def __init__(self, channel: Channel, request_id: int) -> None:
        self.outcome = ""
        """This goes to toolchat with the reply."""
        self.request_id = request_id
        self.needs_main_thread = False
        self.thread = threading.main_thread()
        """This thread works on the request."""
        self.cancel_task: Callable[[], object] | None = None
        """An async tool is stopped with this."""
        self._channel = channel
        self._answers: queue.SimpleQueue[Answer] = queue.SimpleQueue()
        self._asking = threading.Lock()  # An answer does not say which question it is for.
        self._latest_progress = Progress("")
        self._progress_is_scheduled = threading.Lock()
        self._next_progress_at = 0.0

    def find_secret(self, namespace: str, name: str) -> str:
        """Ask for a secret and wait for it, or raise ToolError if there is none."""
        if not isinstance(name, str) or not name or not name.isprintable():
            raise TypeError(f"a secret's name must be a line of text, not {name!r}")
        answer = self._ask(SecretWanted(namespace, name))
        assert isinstance(answer, SecretFound)
        return answer.value

    def check_url(self, url: str) -> None:
        """Have the gate judge an address, and raise ToolError if the call may not go there."""
        self._ask(UrlWanted(str(url)))

    def deliver(self, answer: Answer) -> None:
        """Hand toolchat's answer to the thread that has asked."""
        self._answers.put(answer)

    def report_progress(self, text: str, lines_above: int) -> None:
        """Pass on the latest text, at a rate that a tight loop cannot raise."""
        self._latest_progress = Progress(str(text), int(lines_above)).shortened()
        if self._progress_is_scheduled.acquire(blocking=False):
            delay = max(0, self._next_progress_at - time.monotonic())
            threading.Timer(delay, self._send_progress).start()

    def report_outcome(self, text: str) -> None:
        # toolchat shortens it only after masking, since half a key would not be recognised.
        self.outcome = str(text)[:MAX_RESULT_CHARS]

    def stop(self) -> None:
        """Make the tool unwind, as Ctrl+C would. Only on the main thread does that end a wait."""
        if self.cancel_task is not None and self.cancel_task():
            return
        thread_id = self.thread.ident
        assert thread_id is not None
        if self.thread is threading.main_thread() and hasattr(signal, "pthread_kill"):
            signal.pthread_kill(thread_id, signal.SIGINT)
            return

        import ctypes

        error = ctypes.py_object(StoppedError)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread_id), error)

    def _ask(self, question: Question) -> Answer:
        with self._asking:
            self._channel.send(self.request_id, question)
            answer = self._answers.get()
        if isinstance(answer, Failure):
            raise ToolError(answer.message)
        return answer

    def _send_progress(self) -> None:
        self._next_progress_at = time.monotonic() + PROGRESS_INTERVAL_SECONDS
        self._progress_is_scheduled.release()
        self._channel.send(self.request_id, self._latest_progress)


current_caller: ContextVar[Caller | None] = ContextVar("current_caller", default=None)


def find_caller() -> Caller | None:
    """Return the caller that this code runs for, or that started its thread."""
    return current_caller.get() or getattr(threading.current_thread(), _THREAD_ATTRIBUTE, None)


def lend_caller(thread: threading.Thread) -> None:
    """Have a thread that is about to start count as working for the current caller."""
    setattr(thread, _THREAD_ATTRIBUTE, find_caller())
