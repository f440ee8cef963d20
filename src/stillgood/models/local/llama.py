"""llama.cpp, loaded with one model. Runs in the worker."""

import os
import secrets
import tempfile
from pathlib import Path
from typing import Any

import xllamacpp

from stillgood.core.errors import CallError, SuiteError
from stillgood.text.strings import shorten

_MOST_THREADS = 8
_PROBE = {"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 1}


class Llama:
    def __init__(self, path: str, context_tokens: int, chat_template: str) -> None:
        params = xllamacpp.CommonParams()
        params.model.path = path
        params.chat_template = chat_template
        params.n_ctx = context_tokens
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _threads()
        params.cache_ram_mib = 512
        params.n_threads_http = 1
        params.warmup = params.ui = False
        params.verbosity = 1
        # The library always listens, though we call it directly. Its socket is locked with a key that nobody
        # learns, and where the system allows, it is a file that is removed at once.
        params.api_keys = [secrets.token_hex(32)]
        with tempfile.TemporaryDirectory() as private, tempfile.TemporaryFile() as log:
            if os.name == "posix" and len(socket := f"{private}/llama.sock") < 100:
                params.hostnames = [socket]
            os.dup2(log.fileno(), 2)
            try:
                self._server = xllamacpp.Server(params)
            except Exception as error:
                log.seek(0)
                said = shorten(log.read().decode(errors="replace") or str(error), 400)
                raise SuiteError(f"llama.cpp cannot load {Path(path).name}: {said}") from None
        self._shows_tools = False

    def chat(self, body: dict[str, Any]) -> Any:
        try:
            if body.get("tools") and not self._shows_tools:
                self._refuse_dropped_tools(body["tools"])
            reply = self._server.handle_chat_completions(body)
        except (ValueError, RuntimeError) as error:
            raise CallError(f"llama.cpp refused the request: {shorten(str(error), 400)}") from None
        if failure := reply.get("error"):
            if failure.get("type") == "exceed_context_size_error":
                raise CallError(
                    f"the prompt has {failure['n_prompt_tokens']:,} tokens and the context holds "
                    f"{failure['n_ctx']:,}. Shorten it, or raise `context_tokens`."
                )
            raise CallError(f"llama.cpp failed: {shorten(failure.get('message', ''), 400)}")
        return reply

    def _refuse_dropped_tools(self, tools: Any) -> None:
        """llama.cpp says nothing when a template leaves the tools out, but the prompt is then no longer."""
        plain, with_tools = (
            self._server.handle_chat_completions(_PROBE | more) for more in ({}, {"tools": tools})
        )
        if "usage" in with_tools and with_tools["usage"]["prompt_tokens"] == plain["usage"]["prompt_tokens"]:
            raise CallError(
                "this model's chat template leaves tools out, so the model would never see them. "
                "Choose a model that is made for tools, or give a template in `chat_template`.",
                fatal=True,
            )
        self._shows_tools = True


def _threads() -> int:
    """Half the cores: the threads keep in step, so one that has to share its core holds all the rest back."""
    if (chosen := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(int(chosen), 1)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(max(cores // 2, 1), _MOST_THREADS)
