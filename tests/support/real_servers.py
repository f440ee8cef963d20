"""Real model servers on loopback, started once a session. Import the fixtures that a test module needs."""

import asyncio
import contextlib
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from stillgood.core.model_spec import ModelSpec
from stillgood.models.registry import open_model
from support.project import clean_environment

SMALL_MODEL = "local:HuggingFaceTB/SmolLM2-360M-Instruct"

TOOLS_TEMPLATE = Path(__file__).with_name("tool_calling.jinja")
"""With this template, and after one example of a call, the small model calls tools."""

_OLLAMA_TEMPLATE = """{{- if .Tools }}<|im_start|>system
These functions are yours to call:
{{ range .Tools }}{{ json .Function }}
{{ end }}A call looks like <tool_call>{"name": "NAME", "arguments": {"KEY": "VALUE"}}</tool_call><|im_end|>
{{ end }}{{- range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}{{ if .ToolCalls }}<tool_call>{{ range .ToolCalls -}}
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{- end }}</tool_call>{{ end }}<|im_end|>
{{ end }}<|im_start|>assistant
"""

_LLAMA_SERVER = """
import os, sys, xllamacpp
params = xllamacpp.CommonParams()
params.model.path, params.chat_template, purpose = sys.argv[1:]
params.api_keys = [os.environ["LLAMA_KEY"]]
params.n_ctx, params.verbosity, params.warmup = 1024, 0, False
params.cpuparams.n_threads = params.cpuparams_batch.n_threads = 1
if purpose == "embed":
    params.embedding, params.pooling_type = True, xllamacpp.llama_pooling_type.LLAMA_POOLING_TYPE_MEAN
server = xllamacpp.Server(params)
print(server.listening_address, flush=True)
sys.stdin.read()
os._exit(0)
"""


@dataclass
class LlamaServer:
    url: str
    env: dict
    """Holds the server's key. Pass it to the command."""

    def model(self, service="openai-compatible", **settings):
        """The server as a suite's `model`. It also speaks `openai` and `anthropic`."""
        return {"id": f"{service}:smol", "base_url": f"{self.url}/v1", "api_key_env": "LLAMA_KEY", **settings}


@dataclass
class OllamaServer:
    url: str
    env: dict

    def model(self, name="smol", **settings):
        return {"id": f"ollama:{name}", "base_url": self.url, **settings}

    def create(self, name, modelfile):
        path = Path(self.env["HOME"]) / "Modelfile"
        path.write_text(modelfile + "\nPARAMETER num_thread 1\nPARAMETER repeat_penalty 1\n")
        subprocess.run(["ollama", "create", name, "-f", path], env=self.env, check=True, capture_output=True)


def small_gguf():
    return asyncio.run(open_model(ModelSpec(SMALL_MODEL), Path()).gguf_file())


@contextlib.contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def serve_llama(gguf, template="", purpose="chat"):
    env = {"LLAMA_KEY": secrets.token_hex(16)}
    command = [sys.executable, "-c", _LLAMA_SERVER, gguf, template, purpose]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with running(command, env=clean_environment(**env), **pipes) as process:
        url = process.stdout.readline().strip()
        assert url.startswith("http://127.0.0.1:"), "llama.cpp did not start"
        yield LlamaServer(url, env)


@pytest.fixture(scope="session")
def llama():
    """llama.cpp with the small model and its own template, in a context of 1,024 tokens."""
    with serve_llama(small_gguf()) as server:
        yield server


@pytest.fixture(scope="session")
def llama_with_tools():
    with serve_llama(small_gguf(), TOOLS_TEMPLATE.read_text()) as server:
        yield server


@pytest.fixture(scope="session")
def ollama(tmp_path_factory):
    """Ollama with the small model as `smol`, under a template that shows it tools."""
    if not shutil.which("ollama"):
        absent = pytest.fail if os.environ.get("CI") else pytest.skip
        absent("Ollama is not on PATH; `. .ci/ollama` installs it")
    home = tmp_path_factory.mktemp("ollama")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = spare.getsockname()
    host = f"127.0.0.1:{address[1]}"
    env = clean_environment(HOME=str(home), OLLAMA_HOST=host, OLLAMA_NO_CLOUD="1")
    log = home / "log"
    with log.open("wb") as out, running(["ollama", "serve"], env=env, stdout=out, stderr=out) as process:
        while not _listens(address):
            assert process.poll() is None, log.read_text()
            time.sleep(0.05)
        server = OllamaServer(f"http://{host}", env)
        server.create(
            "smol", f'FROM {small_gguf()}\nPARAMETER stop <|im_end|>\nTEMPLATE """{_OLLAMA_TEMPLATE}"""'
        )
        yield server
    shutil.rmtree(home, ignore_errors=True)  # It holds a copy of the weights.


def _listens(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0
