"""Imports a program once, and forks to run it as `python -m PROGRAM` would. See `processes.py`.

It only imports and never runs, so each fork begins with no thread, event loop or open database.
"""

import gc
import inspect
import json
import os
import pkgutil
import runpy
import socket
import sys
from contextlib import suppress
from importlib import import_module
from importlib.metadata import entry_points

LIBRARIES = ["jinja2.sandbox", "jsonschema_rs", "markdown_it", "minijinja", "pyreqwest.client", "uvloop"]
"""Those that stillgood imports late, and many tests need."""
USERS_CODE = "stillgood.store.user_code"
"""Left for each fork to import, since whether it was decides how the command exits."""


def import_stillgood(*left_out):
    def import_package(package):
        for module in pkgutil.iter_modules(import_module(package).__path__, f"{package}."):
            if not module.name.endswith(("__main__", *left_out)):
                with suppress(ImportError):
                    (import_package if module.ispkg else import_module)(module.name)

    sys.modules[USERS_CODE] = None  # Importing it fails, and so does importing whatever needs it.
    import_package("stillgood")
    del sys.modules[USERS_CODE]
    for name in LIBRARIES:
        import_module(name)


def import_plugins():
    for plugin in entry_points(group="pytest11"):
        plugin.load()
    for name in ("pdb", "xml.etree.ElementTree"):
        import_module(name)
    inspect.getmodule(import_plugins.__code__)  # Maps every module's file, as a first failure would have to.
    # Otherwise pytest warns that it came too late to rewrite the assertions in the plugins' own packages.
    for module in list(sys.modules.values()):
        module.__doc__ = f"{module.__doc__ or ''}\nPYTEST_DONT_REWRITE"


def serve(channel):
    """Fork for each job, and reply with the fork's id and then its exit code. Only a fork returns."""
    while True:
        _, streams, _, _ = socket.recv_fds(channel, 1, 3)
        if not streams:
            os._exit(0)
        with channel.makefile("rb") as lines:
            job = json.loads(lines.readline())
        if (fork := os.fork()) == 0:
            return job, streams
        for stream in streams:
            os.close(stream)
        channel.sendall(b"%d\n" % fork)
        channel.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1]))


def enter(job, streams):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(job["cwd"])
    os.environ.clear()
    os.environ.update(job["env"])
    sys.path.insert(0, os.getcwd())  # noqa: PTH109
    sys.argv[1:] = job["args"]


def main(descriptor, program):
    if program == "pytest":
        import_stillgood(".local")
        import_plugins()
    else:
        import_stillgood(".local", ".pytest_plugin")
    gc.freeze()  # A collection in a fork would copy every page.
    with socket.socket(fileno=int(descriptor)) as channel:
        enter(*serve(channel))
    runpy.run_module(program, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
