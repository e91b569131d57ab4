"""Finds a model's GGUF file, downloading and converting it if need be. This runs in the child."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub.errors import LocalEntryNotFoundError
from tqdm import tqdm

from toolchat.core.errors import ToolchatError
from toolchat.providers.local.catalog import LOCAL_MODELS, LocalModel
from toolchat.providers.local.convert.model import convert_model
from toolchat.util.text import one_line

# A smaller file is there before its progress could be read.
MIN_REPORTED_BYTES = 10_000_000

OnProgress = Callable[[str], None]


def find_weights(name: str, cache_folder: Path, on_progress: OnProgress) -> Path:
    """Return the GGUF file for a path, a name in the catalog, or `owner/repository/file.gguf`."""
    path = Path(name).expanduser()
    if path.is_file():
        return path

    model = LOCAL_MODELS.get(name) or _parse_hub_path(name)
    if model is None:
        raise ToolchatError(
            f"There is no local model {name!r}. "
            f"Use {', '.join(LOCAL_MODELS)}, a GGUF file, or owner/repository/file.gguf."
        )
    fetch = partial(_download, model.repository, on_progress=on_progress)
    if model.file.endswith(".gguf"):
        return fetch(model.file)

    converted = cache_folder / f"{name}.gguf"
    if not converted.exists():
        weights = fetch(model.file)
        on_progress(f"Converting {name} for llama.cpp")
        convert_model(fetch, weights, converted)
    return converted


def _parse_hub_path(name: str) -> LocalModel | None:
    is_on_this_machine = name.startswith(("/", ".", "~"))
    if is_on_this_machine or not name.endswith(".gguf") or name.count("/") < 2:
        return None
    owner, repository, file = name.split("/", 2)
    return LocalModel(f"{owner}/{repository}", file)


def _download(repository: str, file: str, on_progress: OnProgress) -> Path:
    # Looking in the cache first needs no network.
    cached = huggingface_hub.try_to_load_from_cache(repository, file)
    if isinstance(cached, str):
        return Path(cached)

    progress_bar = _make_progress_bar(repository, on_progress)
    try:
        return Path(huggingface_hub.hf_hub_download(repository, file, tqdm_class=progress_bar))
    except Exception as error:  # The hub raises its own kinds, its HTTP client's, and OSError.
        raise ToolchatError(
            f"{repository}/{file} could not be downloaded ({_describe_failure(error)}). "
            f"Choose another with --model or /setup: {', '.join(LOCAL_MODELS)}, "
            "or the path of a GGUF file."
        ) from None


def _describe_failure(error: BaseException) -> str:
    # The hub gives one general message for a refusal, a bad certificate and a missing network.
    if isinstance(error, LocalEntryNotFoundError) and error.__cause__ is not None:
        error = error.__cause__
    return one_line(str(error), 240)


def _make_progress_bar(repository: str, on_progress: OnProgress) -> type[Any]:
    """The hub reports its progress only to a class of progress bar."""

    class ProgressBar(tqdm):  # type: ignore[type-arg]
        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)  # Only the hub's own class takes this.
            options.update(disable=False, mininterval=0.5)
            super().__init__(*args, **options)

        def display(self, msg: str | None = None, pos: int | None = None) -> None:
            if self.total and self.total > MIN_REPORTED_BYTES:
                megabytes = f"{self.n / 1e6:,.0f} of {self.total / 1e6:,.0f} MB"
                on_progress(f"Downloading {repository}: {megabytes} ({self.n / self.total:.0%})")

    return ProgressBar
