"""The child process. It reads a request on stdin, reports on stdout, and ends when stdin closes."""

import json
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any

import psutil
import xllamacpp

from toolchat.core.errors import ToolchatError
from toolchat.providers.local.hub_client import route_downloads
from toolchat.providers.local.protocol import Report, ServeRequest, encode_line
from toolchat.providers.local.weights import find_weights

_STDOUT = 1
_STDERR = 2


def main() -> None:
    # llama.cpp prints to stdout too, so the reports get a descriptor of their own.
    reports = os.fdopen(os.dup(_STDOUT), "wb")
    os.dup2(_STDERR, _STDOUT)

    def send(report: Report) -> None:
        reports.write(encode_line(report))
        reports.flush()

    def report_progress(text: str) -> None:
        send(Report("progress", text))

    request = ServeRequest(**json.loads(sys.stdin.readline()))
    threading.Thread(target=_end_with_parent, daemon=True).start()
    route_downloads(os.environ)

    try:
        weights = find_weights(request.model, Path(request.cache_folder), report_progress)
        report_progress(f"Loading {request.model}")
        server = _serve(weights, request)
        send(Report("listening", server.listening_address))
    except ToolchatError as error:
        send(Report("failed", str(error)))
    except (OSError, RuntimeError) as error:
        advice = "Check the file and the free memory and disk."
        send(Report("failed", f"{request.model} could not be loaded ({error}). {advice}"))

    # The server runs on threads of its own, for as long as this function holds it.
    while True:
        time.sleep(3600)


def _end_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)


def _serve(weights: Path, request: ServeRequest) -> Any:
    settings = xllamacpp.CommonParams()
    settings.model.path = str(weights)
    settings.hostnames = ["127.0.0.1"]
    settings.port = 0
    settings.api_keys = [request.key]
    settings.n_ctx = request.context_window
    settings.n_parallel = 1
    settings.use_jinja = True
    settings.ui = False
    threads = _count_threads()
    settings.cpuparams.n_threads = threads
    settings.cpuparams_batch.n_threads = threads
    return xllamacpp.Server(settings)


def _count_threads() -> int:
    """Use a thread for each physical core, but two if a single core can run two."""
    physical_cores = psutil.cpu_count(logical=False) or 1
    logical_cores = psutil.cpu_count() or 1
    return max(physical_cores, min(logical_cores, 2))


if __name__ == "__main__":
    main()
