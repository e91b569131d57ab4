import pytest

from tests.support.real_servers import run_llama_server, run_ollama


@pytest.fixture(scope="package")
def llama_server(tmp_path_factory):
    with run_llama_server(tmp_path_factory.mktemp("llama-server")) as started:
        yield started


@pytest.fixture(scope="package")
def ollama(tmp_path_factory):
    with run_ollama(tmp_path_factory.mktemp("ollama")) as started:
        yield started
