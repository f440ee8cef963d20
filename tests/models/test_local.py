"""`local:` models, with tiny random weights and a hub on loopback."""

import asyncio
import functools
import hashlib
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import msgspec
import pytest
from support.services import HELLO, WEATHER, ask, model, with_http
from support.tiny_model import tiny_gguf, write_tiny_model

from stillgood.core.chat import Image, Message, Request
from stillgood.core.errors import CallError, SuiteError
from stillgood.models.local.hub import choose_files
from stillgood.models.local.weights import hub_name

COMMIT = "c" * 40
pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="reads /proc, or moves the cache by XDG_CACHE_HOME"
)


class Hub(BaseHTTPRequestHandler):
    """Serves each folder under `root` as the repository `test/FOLDER`."""

    def do_GET(self):
        self.server.requests.append((self.command, self.path, self.headers["user-agent"]))
        parts = self.path.partition("?")[0].removeprefix("/api/models").split("/")
        repository = self.server.root / parts[2]
        if not repository.is_dir():
            return self.reply(404, b"{}", {"X-Error-Code": "RepoNotFound"})
        if self.path.startswith("/api/"):
            files = [{"rfilename": file.name} for file in repository.iterdir()]
            return self.reply(
                200, json.dumps({"id": "test/x", "sha": COMMIT, "siblings": files}).encode(), {}
            )
        content = (repository / parts[-1]).read_bytes()
        return self.reply(
            200, content, {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha256(content).hexdigest()}
        )

    do_HEAD = do_GET

    def reply(self, status, content, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content if self.command == "GET" else b"")

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.root, server.requests = tmp_path / "hub", []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        for name in ("HF_TOKEN", "HF_HUB_CACHE", "HF_HUB_OFFLINE"):
            monkeypatch.delenv(name, raising=False)
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return functools.partial(model, "local:tiny.gguf", tiny_gguf(tmp_path_factory.mktemp("tiny")).parent)


def digest(local, offline=False):
    return with_http(lambda http: local.weights_digest(http, offline=offline))


def test_safetensors_are_converted_once_even_by_two_at_once(hub, capfd):
    write_tiny_model(hub.root / "small")
    assert digest(model("local:test/small"), offline=True) is None
    before = digest(model("local:test/small"))
    assert not any("resolve" in path for _, path, _ in hub.requests), "a cached run needs no download"

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(
            lambda _: ask(model("local:test/small", max_tokens=5, temperature=0)), range(2)
        )
    assert first.text == second.text and first.text.isalpha()
    assert capfd.readouterr().err.count("Converting") == 1
    assert not any("agent/" in agent or "torch" in agent for *_, agent in hub.requests)

    hub.requests.clear()
    assert digest(model("local:test/small")) == before and hub.requests == []


def test_a_gguf_repository_is_used_as_it_is(hub):
    tiny_gguf(hub.root.parent).rename(write_tiny_model(hub.root / "ready") / "ready-Q8_0.gguf")
    assert ask(model("local:test/ready@v1:q8_0", max_tokens=2)).text
    assert any("/revision/v1" in path for _, path, _ in hub.requests)
    assert not any("safetensors" in path for _, path, _ in hub.requests)


def test_which_gguf_files_are_chosen():
    parts = [f"m-F16-0000{number}-of-00002.gguf" for number in (1, 2)]
    listing = ["m-Q8_0.gguf", "m-Q4_K_M.gguf", "mmproj-F16.gguf", *parts]
    assert choose_files(hub_name("a/b"), listing) == ["m-Q4_K_M.gguf"]
    assert choose_files(hub_name("a/b:m-Q8_0.gguf"), listing) == ["m-Q8_0.gguf"]
    assert choose_files(hub_name("a/b:f16"), listing) == parts
    with pytest.raises(SuiteError, match="name one GGUF file"):
        choose_files(hub_name("a/b:Q"), listing)


def test_another_architecture_is_refused_before_its_weights_are_fetched(hub):
    write_tiny_model(hub.root / "other", model_type="gemma3")
    with pytest.raises(SuiteError, match=r"`gemma3`.*-GGUF"):
        ask(model("local:test/other"))
    assert not any("safetensors" in path for _, path, _ in hub.requests)


def test_a_repository_that_is_not_there():
    with pytest.raises(SuiteError, match="Check the name"):
        digest(model("local:test/absent"))


@pytest.mark.parametrize(
    ("content", "said"),
    [(None, "No such file"), (b"version https://git-lfs", "not a GGUF"), (b"GGUF\3\0", "cannot load")],
)
def test_a_bad_file(tmp_path, hub, content, said):
    if content:
        (tmp_path / "models").mkdir()
        (tmp_path / "models/bad.gguf").write_bytes(content)
    with pytest.raises(SuiteError, match=said):
        ask(model("local:models/bad.gguf", tmp_path))
    assert hub.requests == []


def test_a_chat_template_is_in_the_cache_key_and_may_not_be_empty(tmp_path):
    def body(template):
        (tmp_path / "t.jinja").write_bytes(template)
        return model("local:a/b", tmp_path, chat_template="t.jinja").body(HELLO, 0)

    assert body(b"a\n") == body(b"\xef\xbb\xbfa\r\n") != body(b"b\n")
    with pytest.raises(SuiteError, match="empty"):
        body(b"")


def test_a_files_digest_follows_its_content(tmp_path):
    digests = []
    for seed in (0, 1, 0):
        tiny_gguf(tmp_path, seed)
        digests.append(digest(model("local:tiny.gguf", tmp_path)))
    assert digests[0] == digests[2] != digests[1]


def test_samples_differ_and_a_seed_repeats_them_and_prompts_are_reused(tiny):
    unseeded = [ask(tiny(max_tokens=12, temperature=1)) for _ in range(2)]
    seeded = [ask(tiny(max_tokens=12, temperature=1, seed=0), index=index).text for index in (0, 1, 0)]
    assert unseeded[0].text != unseeded[1].text and seeded[0] == seeded[2] != seeded[1]
    assert unseeded[1].usage.cache_read > 0


def test_what_the_model_would_not_see_is_refused(tiny):
    with pytest.raises(CallError, match="chat_template") as caught:
        ask(tiny(max_tokens=1), Request(HELLO.messages, (WEATHER,)))
    assert caught.value.fatal
    with pytest.raises(SuiteError, match="images"):
        ask(tiny(), Request([Message("user", images=(Image("image/png", ""),))]))


def test_a_timeout_or_a_crash_costs_only_its_own_answer(tiny):
    endless, brief = tiny(), tiny(max_tokens=1)

    async def interrupt(http, how):
        await endless.warm_up(http)
        call = asyncio.create_task(endless.send(msgspec.json.encode(endless.body(HELLO, 0)), http))
        await asyncio.sleep(0.02)
        while not endless._worker._turn.locked() and not call.done():
            await asyncio.sleep(0)
        process = endless._worker._process
        how(call, process)
        return (await asyncio.gather(call, return_exceptions=True))[0], process.poll()

    outcome, status = with_http(lambda http: interrupt(http, lambda call, process: call.cancel()))
    assert isinstance(outcome, asyncio.CancelledError) and status is not None
    assert ask(brief).text
    outcome, _ = with_http(lambda http: interrupt(http, lambda call, process: process.kill()))
    assert isinstance(outcome, CallError) and not outcome.fatal
    assert ask(brief).text


def test_one_model_is_shared_and_nothing_can_connect_to_it(tiny):
    first, second = tiny(max_tokens=1), tiny(max_tokens=2)
    assert ask(first).text and ask(second).text and first._worker is second._worker
    process = Path(f"/proc/{first._worker._process.pid}")
    sockets = {
        str(link.readlink())[8:-1] for link in (process / "fd").iterdir() if "socket:" in str(link.readlink())
    }

    def table(name):
        return [line.split() for line in (process / "net" / name).read_text().splitlines()[1:]]

    assert not [row for row in table("tcp") if row[9] in sockets]
    paths = [row[7] for row in table("unix") if row[6] in sockets and len(row) > 7]
    assert paths and not any(Path(path).exists() for path in paths)


def test_the_worker_ends_with_its_parent():
    worker = [sys.executable, "-m", "stillgood.models.local"]
    assert subprocess.run(worker, input=b"", timeout=60).returncode == 0


def test_without_the_extra_the_install_command_is_given(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(SuiteError, match=r'pip install "\.\[local\]"'):
        digest(model("local:test/small"))
