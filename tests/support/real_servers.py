"""Starts a real llama-server or Ollama with Granite, on a free loopback port and in its own home.

Both programs must be on PATH. `.ci/install-servers` installs them.
"""

import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2

from toolchat.config.local_profile import SMALL_LOCAL_MODEL
from toolchat.util.folders import Folders
from toolchat.util.lifetime.watcher import Watcher
from toolchat.util.platform import kill_tree

# Ollama cannot read the Jinja template in a GGUF file. This one has the same prompt.
GO_TEMPLATE = Path(__file__).with_name("granite.gotmpl").read_text()

STARTING_SECONDS = 180
THREADS = 1  # Threads spin while they wait for each other, so on a busy machine two are slower.
MAX_REPLY_TOKENS = 200


@dataclass(frozen=True)
class RealServer:
    profile: str
    address: str

    @property
    def url(self):
        return f"{self.address}/v1"

    @property
    def options(self):
        """These lead `World.conversation` to this server."""
        return {"profile": self.profile, "base_url": self.url, "model": SMALL_LOCAL_MODEL}

    @property
    def flags(self):
        """These lead `World.cli` to this server."""
        return ["--profile", self.profile, "--base-url", self.url, "--model", SMALL_LOCAL_MODEL]

    def get(self, path):
        return httpx2.get(self.address + path, trust_env=False).raise_for_status()


def find_granite():
    """Return the GGUF file that the `local` profile uses, which is made on first use."""
    from toolchat.providers.local.weights import find_weights  # This needs the local extra.

    return find_weights(SMALL_LOCAL_MODEL, Folders.of_current_user().cache, print)


def find_program(name):
    path = shutil.which(name)
    assert path, f"{name} is not on PATH. Install it with .ci/install-servers."
    return path


@contextmanager
def run_llama_server(home, *, context_size=4096, chat_template=None):
    """`chat_template` is Jinja, or a name that llama.cpp knows. `chatml` has no tools."""
    port = _find_free_port()
    settings = {
        "--model": find_granite(),
        "--alias": SMALL_LOCAL_MODEL,
        "--host": "127.0.0.1",
        "--port": port,
        "--ctx-size": context_size,
        "--parallel": 1,
        "--threads": THREADS,
        "--temp": 0,
        "--n-predict": MAX_REPLY_TOKENS,
    }
    if chat_template is not None:
        settings["--chat-template"] = chat_template
    command = [find_program("llama-server"), "--jinja"]
    for flag, value in settings.items():
        command += [flag, str(value)]

    server = RealServer("llamacpp", f"http://127.0.0.1:{port}")
    with _serve(command, {"HOME": str(home)}, server, ready_path="/health"):
        yield server


@contextmanager
def run_ollama(home, *, context_length=4096, template=GO_TEMPLATE):
    """The model is imported from a file, so nothing comes from Ollama's registry."""
    host = f"127.0.0.1:{_find_free_port()}"
    variables = {
        "HOME": str(home),
        "OLLAMA_HOST": host,
        "OLLAMA_CONTEXT_LENGTH": str(context_length),
        "OLLAMA_NO_CLOUD": "1",
    }
    program = find_program("ollama")

    server = RealServer("ollama", f"http://{host}")
    with _serve([program, "serve"], variables, server, ready_path="/api/version"):
        modelfile = _write_modelfile(home, template)
        command = [program, "create", SMALL_LOCAL_MODEL, "--file", modelfile]
        created = subprocess.run(command, env=variables, capture_output=True, text=True)
        assert created.returncode == 0, created.stderr
        try:
            yield server
        finally:
            shutil.rmtree(home / ".ollama")  # It holds a copy of the weights.


def _write_modelfile(home, template):
    lines = [
        f"FROM {find_granite()}",
        f'TEMPLATE """{template}"""',
        "PARAMETER temperature 0",
        f"PARAMETER num_thread {THREADS}",
        f"PARAMETER num_predict {MAX_REPLY_TOKENS}",
    ]
    modelfile = home / "Modelfile"
    modelfile.write_text("\n".join(lines))
    return modelfile


@contextmanager
def _serve(command, variables, server, ready_path):
    home = Path(variables["HOME"])
    home.mkdir(parents=True, exist_ok=True)
    log = home / "server.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            command,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    watcher = Watcher.to_kill(process.pid)  # The server must end even if the tests are killed.
    try:
        deadline = time.monotonic() + STARTING_SECONDS
        while not _answers(server, ready_path):
            is_starting = process.poll() is None and time.monotonic() < deadline
            assert is_starting, f"{command[0]} did not start:\n{log.read_text()[-2000:]}"
            time.sleep(0.1)
        yield
    finally:
        kill_tree(process.pid)
        process.wait()
        watcher.dismiss()


def _answers(server, path):
    try:
        server.get(path)
    except httpx2.HTTPError:
        return False
    return True


def _find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
