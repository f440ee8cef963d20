"""The Action's main step. It records the exit code and succeeds, so that the reports get out first."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

BAD_USAGE, UNDECIDED = 2, 3
REPORTS = ("report.md", "report.html", "junit.xml")
NO_REPORT = "## ⚠️ Could not run\n\nThe run ended with exit code {} and no report. The log says why.\n"


def git(*arguments: str) -> str:
    """What git prints, which is nothing if it fails."""
    return subprocess.run(["git", *arguments], capture_output=True, text=True).stdout.strip()


def trust_the_checkout() -> None:
    """In a container job it belongs to another user, so git refuses to read it."""
    workspace, here = Path(os.environ["GITHUB_WORKSPACE"]).resolve(), Path.cwd().resolve()
    root = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), None)
    if root and root.is_relative_to(workspace) and not git("rev-parse", "--show-toplevel"):
        git("config", "--global", "--add", "safe.directory", root.as_posix())


def fetch(branch: str) -> str:
    """A ref for the branch, with history enough for a merge base. If that fails, the run will say so."""
    ref = f"origin/{branch}"
    shallow = git("rev-parse", "--is-shallow-repository") == "true"
    if shallow or not git("merge-base", "HEAD", ref):
        refspec = f"+refs/heads/{branch}:refs/remotes/{ref}"
        subprocess.run(
            ["git", "fetch", "--quiet", "--no-tags", *["--unshallow"] * shallow, "origin", refspec]
        )
    return ref


def run(folder: Path) -> int:
    try:
        arguments = shlex.split(os.environ["ARGS"])
    except ValueError as error:
        print(f"::error::The input `args` cannot be read: {error}.")
        return BAD_USAGE
    against = ["--against", fetch(branch)] if (branch := os.environ["AGAINST"].strip()) else []
    reports = [f"--report={folder / name}" for name in REPORTS]
    code = subprocess.run(
        [sys.executable, "-m", "stillgood", "run", *against, *reports, *arguments]
    ).returncode
    if code == 0 and not (folder / "report.md").exists():
        print("::error::No case was run. Remove --dry-run or --help from the input `args`.")
        return BAD_USAGE
    return code if 0 <= code <= UNDECIDED else UNDECIDED


def main() -> None:
    folder = Path(tempfile.mkdtemp(prefix="stillgood-", dir=os.environ["RUNNER_TEMP"]))
    trust_the_checkout()
    code = run(folder)
    # Otherwise the comment of an earlier, green run would stand.
    if not (folder / "report.md").exists():
        (folder / "report.md").write_text(NO_REPORT.format(code), encoding="utf-8")
    with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as outputs:
        outputs.write(f"exit-code={code}\nreports={folder}\n")


if __name__ == "__main__":
    main()
