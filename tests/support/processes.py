"""Runs `python -m PROGRAM` without paying for its imports each time, by forking it from a launcher.

A fork is a real process, with its own folder, environment, streams and exit code. Only its start differs: a
test of what is imported, or when, must ask for a `cold` one.
"""

import atexit
import json
import os
import signal
import socket
import subprocess
import sys
from collections import defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

TIMEOUT = 600
LOOPBACK_ONLY = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "--"]
_CAN_FORK = sys.platform == "linux"  # The system libraries of macOS do not survive it.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "COVERAGE_")

_launchers = defaultdict(lambda: deque([None, None]))
"""Each program's two take turns, so that two commands in a row hash strings differently, as real ones do."""


def run_module(program, args, *, cwd, env, stdin="", cold=False):
    """The finished process, with its output as text."""
    args = [str(arg) for arg in args]
    if cold or not _CAN_FORK or _read_at_start(env) != _AT_START:
        text = {"capture_output": True, "encoding": "utf-8", "errors": "replace"}
        command = [sys.executable, "-m", program, *args]
        return subprocess.run(command, cwd=cwd, env=env, input=stdin, timeout=TIMEOUT, **text)
    idle = _launchers[program]
    launcher = (idle.popleft() if idle else None) or _Launcher(program)
    done = launcher.run(args, cwd, env, stdin)
    idle.append(launcher)
    return done


def _read_at_start(env):
    return {name: value for name, value in env.items() if name.startswith(_READ_AT_START)}


_AT_START = _read_at_start(os.environ)


class _Launcher:
    def __init__(self, program):
        self._channel, theirs = socket.socketpair()
        self._channel.settimeout(TIMEOUT)
        self._replies = self._channel.makefile("rb")
        script = Path(__file__).with_name("launcher.py")
        command = [sys.executable, "-P", script, str(theirs.fileno()), program]
        # Python looks at its streams once, as it starts, so these are pipes as a fork's will be.
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with theirs:
            self._process = subprocess.Popen(command, pass_fds=[theirs.fileno()], **pipes)
        atexit.register(self._stop)

    def run(self, args, cwd, env, stdin):
        (their_in, our_in), (our_out, their_out), (our_err, their_err) = os.pipe(), os.pipe(), os.pipe()
        socket.send_fds(self._channel, [b"."], [their_in, their_out, their_err])
        self._channel.sendall(json.dumps({"args": args, "cwd": str(cwd), "env": env}).encode() + b"\n")
        for stream in (their_in, their_out, their_err):
            os.close(stream)
        with ThreadPoolExecutor(3) as threads:
            threads.submit(_write, our_in, stdin)
            out, err = threads.submit(_read, our_out), threads.submit(_read, our_err)
            fork = self._reply()
            try:
                code = self._reply()
            except BaseException:
                os.kill(fork, signal.SIGKILL)
                raise
        return subprocess.CompletedProcess(args, code, out.result(), err.result())

    def _reply(self):
        try:
            return int(self._replies.readline())
        except (ConnectionError, ValueError):
            self._process.wait()
            raise RuntimeError(f"the launcher ended:\n{self._process.stderr.read().decode()}") from None

    def _stop(self):
        self._replies.close()
        self._channel.close()
        self._process.communicate()


def _write(descriptor, text):
    with suppress(BrokenPipeError), os.fdopen(descriptor, "w", encoding="utf-8") as stream:
        stream.write(text)


def _read(descriptor):
    with os.fdopen(descriptor, encoding="utf-8", errors="replace") as stream:
        return stream.read()
