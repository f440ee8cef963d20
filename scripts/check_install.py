"""Checks that the core installs anywhere with no compiler, and is light. Exits 1 if not.

    python scripts/check_install.py [PROJECT]

uv resolves the dependencies as each platform would, by that platform's markers, from the index that pip uses.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.metadata import distributions
from itertools import product
from pathlib import Path

PYTHONS = ["3.11", "3.12", "3.13", "3.14"]
PLATFORMS = [
    "aarch64-apple-darwin",
    "x86_64-apple-darwin",
    "x86_64-pc-windows-msvc",
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
]
MUSL, NEXT_PYTHON = ["x86_64-unknown-linux-musl", "aarch64-unknown-linux-musl"], "3.15"
"""Reported, but not required."""
MOST_MEGABYTES = 80
UNWANTED = {"anyio", "httpx", "httpx2", "pydantic"}
PYTEST_PLUGINS = {"stillgood", "pyreqwest"}


def run(*command, stdin=""):
    return subprocess.run([sys.executable, "-m", *command], input=stdin, capture_output=True, text=True)


def index_flags():
    """uv reads none of pip's settings."""
    url = os.environ.get("PIP_INDEX_URL") or run("pip", "config", "get", "global.index-url").stdout.strip()
    return ["--default-index", url] if url else []


def missing_wheel(project, index, python, platform):
    """Why this target cannot install from wheels, if it cannot."""
    target = ["--python-version", python, "--python-platform", platform, "--python", sys.executable]
    resolve = partial(run, "uv", "pip", "compile", "--quiet", "--no-header", *index, *target)
    # pip takes the newest version even where it has no wheel, so the versions are settled first.
    newest = resolve(str(project / "pyproject.toml"))
    done = newest if newest.returncode else resolve("--only-binary", ":all:", "-", stdin=newest.stdout)
    return " ".join(done.stderr.split()) if done.returncode else ""


def wheel_faults(project):
    targets = list(product([*PYTHONS, NEXT_PYTHON], [*PLATFORMS, *MUSL]))
    with ThreadPoolExecutor(12) as pool:
        reasons = list(pool.map(partial(missing_wheel, project, index_flags()), *zip(*targets, strict=True)))
    print(f"Wheels: all are there for {reasons.count('')} of {len(targets)} Pythons and platforms")
    for (python, platform), reason in zip(targets, reasons, strict=True):
        if reason and (python == NEXT_PYTHON or platform in MUSL):
            print(f"Not yet on {python}, {platform}: {reason[:160]}")
        elif reason:
            yield f"{python}, {platform}: {reason}"


def weight_faults(project):
    with tempfile.TemporaryDirectory() as folder:
        done = run("pip", "install", "--quiet", "--compile", "--target", folder, str(project))
        if done.returncode:
            yield done.stderr
            return
        megabytes = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file()) / 1e6
        print(f"Size: {megabytes:.1f} MB, with bytecode")
        if megabytes > MOST_MEGABYTES:
            yield f"The core takes over {MOST_MEGABYTES} MB."
        for package in distributions(path=[folder]):
            if package.name.lower() in UNWANTED:
                yield f"The core brings {package.name}."
            elif package.entry_points.select(group="pytest11") and package.name not in PYTEST_PLUGINS:
                yield f"The core brings the pytest plugin of {package.name}."


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, nargs="?", default=Path(__file__).parents[1])
    project = parser.parse_args().project.absolute()
    sys.exit("\n".join([*wheel_faults(project), *weight_faults(project)]) or 0)


if __name__ == "__main__":
    main()
