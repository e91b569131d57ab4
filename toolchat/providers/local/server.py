"""The child process: reads its order from stdin, reports on stdout, and ends when stdin closes."""

import json
import os
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import huggingface_hub
import psutil
import xllamacpp
from tqdm import tqdm

from toolchat import paths
from toolchat.errors import ToolchatError
from toolchat.providers.local.catalog import MODELS, LocalModel
from toolchat.providers.local.convert import convert_smollm
from toolchat.text import one_line

Report = Callable[[str], None]


def _download(model: LocalModel, file: str, report: Report) -> Path:
    class Progress(tqdm):  # type: ignore[type-arg]
        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)
            options.update(disable=False, mininterval=0.5)
            super().__init__(*args, **options)

        def display(self, msg: str | None = None, pos: int | None = None) -> None:
            if self.total and self.total > 10**7:
                size = f"{self.n / 1e6:,.0f} of {self.total / 1e6:,.0f} MB ({self.n / self.total:.0%})"
                report(f"Downloading {model.repository}: {size}")

    cached = huggingface_hub.try_to_load_from_cache(model.repository, file)
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(huggingface_hub.hf_hub_download(model.repository, file, tqdm_class=Progress))
    except Exception as error:  # The hub raises its own kinds, its HTTP client's, and OSError.
        raise ToolchatError(
            f"{model.repository}/{file} could not be downloaded ({one_line(str(error), 240)}). "
            f"Choose another with --model or /setup: {', '.join(MODELS)}, or the path of a GGUF file."
        ) from None


def _weights(name: str, report: Report) -> Path:
    if Path(name).expanduser().is_file():
        return Path(name).expanduser()
    model = MODELS.get(name)
    if model is None and name.endswith(".gguf") and name.count("/") >= 2 and name[0] not in "/.~":
        owner, repository, file = name.split("/", 2)
        model = LocalModel(f"{owner}/{repository}", file)
    if model is None:
        raise ToolchatError(
            f"There is no local model {name!r}. Use {', '.join(MODELS)}, a GGUF file, or owner/repository/file.gguf."
        )
    if model.file.endswith(".gguf"):
        return _download(model, model.file, report)
    converted = paths.cache_folder() / f"{name}.gguf"
    if not converted.exists():
        files = [_download(model, file, report) for file in (model.file, "config.json", "tokenizer.json")]
        report(f"Converting {name} for llama.cpp")
        convert_smollm(files[0], files[1], files[2], converted)
    return converted


def _serve(weights: Path, order: dict[str, Any]) -> Any:
    settings = xllamacpp.CommonParams()
    settings.model.path = str(weights)
    settings.hostnames, settings.port, settings.api_keys = ["127.0.0.1"], 0, [order["key"]]
    settings.n_ctx, settings.n_parallel = order["context"], 1
    settings.use_jinja, settings.ui = True, False
    cores = max(psutil.cpu_count(logical=False) or 1, min(psutil.cpu_count() or 1, 2))
    settings.cpuparams.n_threads = settings.cpuparams_batch.n_threads = cores
    return xllamacpp.Server(settings)


def _end_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)


def main() -> None:
    reports = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # llama.cpp prints to both.
    order = json.loads(sys.stdin.readline())
    threading.Thread(target=_end_with_parent, daemon=True).start()

    def report(**fields: str) -> None:
        print(json.dumps(fields), file=reports)

    try:
        weights = _weights(order["model"], lambda text: report(progress=text))
        report(progress=f"Loading {order['model']}")
        server = _serve(weights, order)
        report(url=server.listening_address)
    except ToolchatError as error:
        report(error=str(error))
    except (OSError, RuntimeError) as error:
        report(error=f"{order['model']} could not be loaded ({error}). Check the file and the free memory and disk.")
    while True:
        time.sleep(3600)


if __name__ == "__main__":
    main()
