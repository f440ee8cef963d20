"""The `stillgood` command. Each subcommand is the `command` of the module with its name."""

import atexit
import gc
import os
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import click

COMMANDS = (
    "init",
    "run",
    "accept",
    "review",
    "compare",
    "view",
    "history",
    "merge",
    "blame",
    "coverage",
    "draft",
    "calibrate",
    "harvest",
    "stress",
    "schema",
)
BAD_SUITE, UNDECIDED = 2, 3
PATH = click.Path(path_type=Path)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            from stillgood.text.strings import suggest

            ctx.fail(f"No such command `{cmd_name}`. {suggest(cmd_name, COMMANDS)}")
        command: click.Command = import_module(f"stillgood.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        words = list(ctx.args)
        try:
            from stillgood.store.environment import learn_environment

            learn_environment()
            return super().invoke(ctx)
        except click.ClickException:
            _remove_stale_reports(words)
            raise
        except click.exceptions.Exit:
            raise
        except (KeyboardInterrupt, click.Abort):
            ctx.exit(UNDECIDED)
        except (Exception, SystemExit) as error:
            ctx.exit(_explain(error))


def _remove_stale_reports(words: list[str]) -> None:
    """A faulty command line leaves no earlier verdict. A file that it names twice is an input."""
    from stillgood.reports.files import remove_stale_reports

    words = [part for word in words for part in (word.split("=", 1) if word.startswith("--") else [word])]
    paths = [os.path.realpath(word) for word in words]
    reports = (path for flag, path in zip(words, paths[1:], strict=False) if flag == "--report")
    if "--dry-run" not in words:
        remove_stale_reports(Path(path) for path in reports if paths.count(path) == 1)


def _explain(error: BaseException) -> int:
    from stillgood.core.errors import NoVerdict, SuiteError
    from stillgood.reports.terminal.screen import Screen

    if isinstance(error, SuiteError | NoVerdict):
        Screen(sys.stderr).line(("error: ", "bad"), str(error))
        return BAD_SUITE if isinstance(error, SuiteError) else UNDECIDED
    import traceback

    # A fault of ours says nothing about the prompt, so it must not exit as a failed test does.
    Screen(sys.stderr).line(traceback.format_exc(), "This is a fault in stillgood. Please report it.")
    return UNDECIDED


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="stillgood")
def stillgood() -> None:
    """Unit and regression tests for prompts, models and agents.

    \b
    Exit codes: 0 still good; 1 failed or regressed;
                2 bad suite or usage; 3 undecided (errors, or the budget ran out).
    """


def main() -> None:
    # As a session does, but for the imports and the loading too.
    gc.set_threshold(500_000, 20, 100)
    try:
        stillgood(prog_name="stillgood", windows_expand_args=False)
    except SystemExit as ending:
        if _may_exit_at_once():
            if http := sys.modules.get("stillgood.models.http"):
                atexit.unregister(http.let_the_client_thread_finish)  # Python is not wound up.
            atexit._run_exitfuncs()
            for stream in (sys.stdout, sys.stderr):
                with suppress(OSError, ValueError, AttributeError):
                    stream.flush()
            os._exit(ending.code if isinstance(ending.code, int) else UNDECIDED)
        raise


def _may_exit_at_once() -> bool:
    """Python's own exit frees every object and waits for threads. Only a user's files need that of it."""
    threads = sys.modules.get("stillgood.calls.user_code")
    return "stillgood.store.user_code" not in sys.modules or bool(threads and threads.still_running)
