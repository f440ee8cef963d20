"""The worker: a line of JSON in for each job, and a line out. It lives no longer than its parent."""

import os
import queue
import sys
import threading
from pathlib import Path
from typing import Any

import msgspec

from stillgood.core.errors import CallError, SuiteError
from stillgood.models.local.weights import HubName
from stillgood.text.strings import describe


class Jobs:
    def digest(self, name: dict[str, Any]) -> Any:
        from stillgood.models.local import hub

        return hub.digest_of(HubName(**name))

    def fetch(self, name: dict[str, Any]) -> Any:
        from stillgood.models.local import hub

        return hub.fetch(HubName(**name))

    def load(self, settings: list[Any]) -> None:
        from stillgood.models.local.llama import Llama

        self.chat = Llama(*settings).chat

    def load_encoder(self, settings: list[str]) -> None:
        file, purpose, root = settings
        if purpose == "embedding":
            from stillgood.models.local.embedding import Embedder

            self.encode = Embedder(Path(root), Path(file)).encode
        else:
            from stillgood.models.local.entailment import Entailer

            self.encode = Entailer(Path(root)).encode


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Libraries print, and must not do so into the replies.
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        for line in sys.stdin.buffer:
            lines.put(line)
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    jobs = Jobs()
    while True:
        job, argument = msgspec.json.decode(lines.get())
        try:
            reply = ["done", getattr(jobs, job)(argument)]
        except SuiteError as error:
            reply = ["suite", str(error)]
        except CallError as error:
            reply = ["fatal" if error.fatal else "call", str(error)]
        except Exception as error:
            reply = ["fatal", f"the local model cannot run: {describe(error)}"]
        replies.write(msgspec.json.encode(reply) + b"\n")
        replies.flush()


if __name__ == "__main__":
    main()
