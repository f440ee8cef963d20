"""Runs the examples in the manual, each page in a folder of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from support.node import needs_node
from support.project import REPOSITORY, clean_environment

from stillgood.core.errors import Where
from stillgood.loading.conversion import build
from stillgood.loading.suite_keys import SuiteKeys
from stillgood.store.yaml_tree import parse_yaml

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/**/*.md"))]


def name_of(page):
    return page.relative_to(REPOSITORY).as_posix()


def fences(page):
    return [token for token in MarkdownIt().parse(page.read_text(encoding="utf-8")) if token.type == "fence"]


def marks_for(page):
    run = [fence.content for fence in fences(page) if fence.info == "console" or "title=" in fence.info]
    needs = {r"local:|stillgood init|similar:": pytest.mark.real_model, r"javascript:": needs_node}
    return [mark for pattern, mark in needs.items() if re.search(pattern, "".join(run))]


def execute(command, project, code=0):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    author = {
        f"GIT_{role}_{part}": "reader" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")
    }
    environment = clean_environment(PATH=path, **author)
    done = subprocess.run(
        command, cwd=project.path, env=environment, capture_output=True, text=True, input=""
    )
    assert done.returncode == code, f"{command}\n{done.stdout}{done.stderr}"


def validate_keys(text, where):
    """A piece of a suite, or a list of checks. CI systems' files are linted elsewhere."""
    keys = parse_yaml(text, where)
    keys = {"checks": keys} if isinstance(keys, list) else keys
    if not keys.keys() & {"jobs", "on", "stages", "stillgood"}:
        build(SuiteKeys, {"cases": None, **keys}, where, "the example")


@pytest.mark.parametrize("page", [pytest.param(page, marks=marks_for(page)) for page in PAGES], ids=name_of)
def test_the_examples_run(project, page):
    for fence in fences(page):
        if title := re.search(r'title="(.+?)"', fence.info):
            project.write(title[1], fence.content.encode())
        elif fence.info == "python":
            execute([sys.executable, project.write("example_script.py", fence.content.encode())], project)
        elif fence.info == "yaml":
            validate_keys(fence.content, Where(name_of(page), fence.map[0] + 2))
        elif fence.info == "console":
            for command, code in re.findall(r"^\$ (.*?)(?: +# exit (\d))?$", fence.content, re.MULTILINE):
                execute(["bash", "-c", command], project, int(code or 0))
        else:
            assert fence.info in ("sh", "text"), f"line {fence.map[0] + 1} has a fence of no known kind"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings]


def test_the_references_are_current(tmp_path):
    subprocess.run([sys.executable, REPOSITORY / "scripts/write_references.py", tmp_path], check=True)
    for name in ("checks.md", "commands.md"):
        written = (REPOSITORY / "docs/reference" / name).read_text(encoding="utf-8")
        assert written == (tmp_path / name).read_text(encoding="utf-8"), "run `make generate`"
