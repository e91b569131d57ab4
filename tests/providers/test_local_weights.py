"""Finding a model's file, with a stand-in for Hugging Face."""

import pytest

from tests.support.environment import write_file
from toolchat.config.local_profile import DEMO_LOCAL_MODEL, RECOMMENDED_LOCAL_MODEL
from toolchat.core.errors import ToolchatError

weights = pytest.importorskip("toolchat.providers.local.weights", reason="needs the local extra")


class Hub:
    def __init__(self):
        self.cached = None
        self.failure = None
        self.downloads = []

    def try_to_load_from_cache(self, repository, file):
        return self.cached

    def hf_hub_download(self, repository, file, tqdm_class):
        if self.failure:
            raise self.failure
        self.downloads.append((repository, file))
        tqdm_class(total=40_000_000, initial=10_000_000, name="download").close()
        return "downloaded"


@pytest.fixture
def hub(monkeypatch):
    stand_in = Hub()
    monkeypatch.setattr(weights, "huggingface_hub", stand_in)
    return stand_in


def test_a_file_on_this_machine_is_used_as_it_is(hub, tmp_path):
    file = write_file(tmp_path / "own.gguf", "")

    assert weights.find_weights(str(file), tmp_path, print) == file


@pytest.mark.parametrize(
    ("name", "download"),
    [
        (RECOMMENDED_LOCAL_MODEL, ("Qwen/Qwen3-4B-GGUF", "Qwen3-4B-Q4_K_M.gguf")),
        ("owner/repository/q4/file.gguf", ("owner/repository", "q4/file.gguf")),
    ],
)
def test_a_model_on_the_hub_is_downloaded(hub, tmp_path, name, download):
    weights.find_weights(name, tmp_path, print)

    assert hub.downloads == [download]


@pytest.mark.parametrize("name", ["nope", "a/b.gguf", "a/b/c.bin", "/a/b/c.gguf", "./a/b.gguf"])
def test_any_other_name_is_refused(hub, tmp_path, name):
    with pytest.raises(ToolchatError, match="There is no local model"):
        weights.find_weights(name, tmp_path, print)


def test_a_download_reports_its_progress(hub, tmp_path):
    progress = []

    weights.find_weights("a/b/c.gguf", tmp_path, progress.append)

    assert progress[0] == "Downloading a/b: 10 of 40 MB (25%)"


def test_a_cached_file_needs_no_download(hub, tmp_path):
    hub.cached = "cached"

    assert weights.find_weights("a/b/c.gguf", tmp_path, print).name == "cached"


def test_a_model_is_converted_only_once(hub, tmp_path):
    converted = write_file(tmp_path / f"{DEMO_LOCAL_MODEL}.gguf", "")

    assert weights.find_weights(DEMO_LOCAL_MODEL, tmp_path, print) == converted
    assert hub.downloads == []


def test_a_failed_download_names_its_cause(hub, tmp_path):
    hub.failure = OSError("offline")

    with pytest.raises(ToolchatError, match=r"a/b/c\.gguf could not be downloaded \(offline\)"):
        weights.find_weights("a/b/c.gguf", tmp_path, print)
