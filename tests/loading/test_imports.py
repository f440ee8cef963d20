"""A suite's code imports the same modules whether the suite runs alone or beside others."""

import pytest

WAYS = {
    "at the top": "import helper\ndef answer(): return helper.WORD",
    "lazily": "def answer():\n    import helper\n    return helper.WORD",
    "in a coroutine": "async def answer():\n    from helper import WORD\n    return WORD",
    "by name": "from importlib import import_module\ndef answer(): return import_module('helper').WORD",
    "by a library": "import pkgutil\ndef answer(): return pkgutil.resolve_name('helper:WORD')",
    "in a thread, while it loads": (
        "from concurrent.futures import ThreadPoolExecutor\n"
        "WORD = ThreadPoolExecutor().submit(lambda: __import__('helper').WORD).result()\n"
        "def answer(): return WORD"
    ),
}


def write_suite(project, name, code, reference="app.py:answer", cases=1):
    project.write(f"{name}/app.py", code)
    cases = [{"id": f"{name}{number}", "vars": {"n": number}} for number in range(cases)]
    keys = {"python": reference, "cases": cases, "checks": [{"equals": name}]}
    project.write(f"{name}/stillgood.yaml", keys)


@pytest.mark.parametrize("reference", ["app.py:answer", "app:answer"])
@pytest.mark.parametrize("way", ["at the top", "lazily", "by name"])
def test_a_module_that_only_another_suite_has_is_not_found(project, way, reference):
    project.write("a/helper.py", "WORD = 'b'")
    write_suite(project, "a", "import helper\ndef answer(): return 'a'", reference)
    write_suite(project, "b", WAYS[way], reference)
    results = [project.run("b"), project.run("a", "b")]
    assert [result.code for result in results] == [2 if way == "at the top" else 3] * 2
    assert all("No module named 'helper'" in " ".join(result.text.split()) for result in results)


def test_suites_side_by_side_each_get_their_own_module(project):
    names = [f"suite{number}x" for number in range(len(WAYS))]
    for name, code in zip(names, WAYS.values(), strict=True):
        # The pause lets other suites import meanwhile; the mark shows a module that is run twice.
        helper = f"import time\ntime.sleep(0.05)\nopen('{name}.ran', 'x').close()\nfrom words import WORD"
        project.write(f"{name}/helper.py", helper)
        project.write(f"{name}/words.py", f"WORD = {name!r}")
        write_suite(project, name, code, cases=20)
    result = project.run(*names)
    assert (result.code, list(result.statuses.values())) == (0, ["pass"] * 20 * len(names)), result.text


@pytest.mark.parametrize("is_namespace", [False, True])
def test_packages_of_one_name_keep_their_own_submodules(project, is_namespace):
    for name in "ab":
        if not is_namespace:
            project.write(f"{name}/lib/__init__.py", "")
        project.write(f"{name}/lib/words.py", f"WORD = {name!r}")
        project.write(f"{name}/lib/say.py", "def say():\n    from . import words\n    return words.WORD")
        write_suite(project, name, "from lib.say import say as answer", cases=10)
    result = project.run("a", "b")
    assert result.code == 0, result.text


@pytest.mark.parametrize("way", ["at the top", "lazily"])
def test_a_module_that_hides_a_library_does_so_only_in_its_own_suite(project, way):
    project.write("site/helper.py", "WORD = 'b'")
    project.write("a/helper.py", "WORD = 'a'")
    for name in "ab":
        write_suite(project, name, WAYS[way], cases=10)
    for order in ("ab", "ba"):
        result = project.run(*order, env={"PYTHONPATH": str(project.path / "site")})
        assert result.code == 0, result.text


def test_suites_share_a_module_from_a_folder_that_both_use(project):
    project.write("shared.py", "open('shared.ran', 'x').close()")
    for name in "ab":
        write_suite(project, name, f"import shared\ndef answer(): return {name!r}", "app:answer")
    assert project.run("a", "b").code == 0
