"""Random project histories, against a model whose truth is known. Every exit code is foretold."""

import random
import shutil
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import count

import pytest
from support.pytest_project import PytestProject
from support.server import Reply
from support.suites import chat_suite

PYTEST_FILE = """
    import json, pathlib, urllib.request
    import pytest
    from stillgood import expect

    @pytest.mark.stillgood
    @pytest.mark.parametrize("name", [pytest.param(name, id=id) for name, id in {cases}.items()])
    def test_it(name):
        prompt = pathlib.Path("prompt.md").read_text().replace("{{{{ input }}}}", name)
        body = json.dumps({{"model": "m", "messages": [{{"role": "user", "content": prompt}}]}})
        reply = json.load(urllib.request.urlopen("{url}/chat/completions", body.encode()))
        expect(reply["choices"][0]["message"]["content"]).not_contains("bad")
"""


@dataclass
class Entry:
    prompt: str
    passes: bool
    serial: int


@dataclass
class Tree:
    """What the files say. The case `anchor` never breaks."""

    ids: dict = field(default_factory=lambda: {name: name for name in ("anchor", "a", "b")})
    broken: set = field(default_factory=set)
    wording: int = 0
    stem: str = "one"
    baseline: dict | None = None

    @property
    def prompt(self):
        return f"Be good, {self.wording}. Break {' '.join(sorted(self.broken))}\n{{{{ input }}}}"

    @property
    def lost_cases(self):
        return bool((self.baseline or {}).keys() - self.ids.keys())


class History:
    """Plays changes on a project, and keeps its own account of them."""

    CHANGES = (
        "edit",
        "spoil",
        "spoil",
        "fix",
        "add",
        "remove",
        "rename",
        "accept",
        "commit",
        "outage",
        "cool",
    )

    def __init__(self, project, server, seed):
        self.project, self.server, self.random = project, server, random.Random(seed)
        self.tree, self.numbers, self.story, self.down = Tree(), count(1), [], False
        server.script = self.answer
        project.write(".gitignore", "__pycache__\njunit.xml\n")
        self.write()
        project.commit()
        self.main, self.on_branch = deepcopy(self.tree), False

    def answer(self, request):
        rules, _, name = request.prompt.rpartition("\n")
        return Reply("down", 500) if self.down else "bad" if name in rules.split() else "fine"

    def play(self, steps):
        for _ in range(steps):
            self.story.append(change := self.random.choice(self.CHANGES))
            getattr(self, change)()
            self.write()
            self.check()

    def expect(self, result, code):
        assert result.code == code, f"{self.story}\n{self.tree}\n{self.main}\n{result.text}"

    def any_case(self):
        return self.random.choice(sorted(self.tree.ids.keys() - {"anchor"}) or [None])

    def edit(self):
        self.tree.wording += 1

    def spoil(self):
        self.tree.broken |= {self.any_case()} - {None}

    def fix(self):
        self.tree.broken -= {self.any_case()}

    def add(self):
        if len(self.tree.ids) < 6:
            name = f"new{next(self.numbers)}"
            self.tree.ids[name] = name
            self.tree.broken |= {name} if self.random.random() < 0.3 else set()

    def remove(self):
        self.tree.ids.pop(self.any_case(), None)

    def rename(self):
        if name := self.any_case():
            self.tree.ids[name] = f"renamed{next(self.numbers)}"

    def cool(self):
        shutil.rmtree(self.project.path / ".stillgood", ignore_errors=True)

    def commit(self):
        self.project.write("README", str(next(self.numbers)))
        self.project.commit()
        self.main = self.main if self.on_branch else deepcopy(self.tree)

    def record(self, names):
        tree, old = self.tree, self.tree.baseline or {}
        tree.baseline = {
            name: Entry(tree.prompt, name not in tree.broken, next(self.numbers))
            if name in names
            else old[name]
            for name in tree.ids
        }

    def used_to_pass(self, name):
        """None for a case with no standing."""
        entry = (self.tree.baseline or {}).get(name)
        return entry.passes if entry else None

    def code(self, used_to_pass):
        failing = self.tree.broken & self.tree.ids.keys()
        return int(self.tree.lost_cases or any(used_to_pass(name) is not False for name in failing))


class WithTheCommand(History):
    CHANGES = (*History.CHANGES, "branch", "branch", "merge", "move", "accept_changed", "accept_changed")

    def write(self):
        self.project.write("prompt.md", self.tree.prompt)
        cases = [{"id": id, "vars": {"input": name}} for name, id in self.tree.ids.items()]
        chat_suite(self.project, self.server, cases, prompt="prompt.md")
        (self.project.path / "stillgood.yaml").replace(self.project.path / f"{self.tree.stem}.stillgood.yaml")

    def check(self):
        self.expect(self.project.cli("run"), self.code(self.used_to_pass))
        if self.on_branch:
            self.expect(self.project.cli("run", "--against", "main"), self.code(self.passed_on_main))

    def passed_on_main(self, name):
        entry = (self.tree.baseline or {}).get(name)
        if name not in self.main.ids or entry != (self.main.baseline or {}).get(name):
            return self.used_to_pass(name)
        return name not in self.main.broken

    def branch(self):
        if not self.on_branch:
            self.commit()
            self.project.git("checkout", "-B", "work")
            self.on_branch = True
            self.commit()

    def merge(self):
        if self.on_branch:
            self.commit()
            self.project.git("checkout", "main")
            self.project.git("merge", "--no-ff", "--no-edit", "work")
            self.main, self.on_branch = deepcopy(self.tree), False

    def move(self):
        old, self.tree.stem = self.tree.stem, f"suite{next(self.numbers)}"
        for file in self.project.path.glob(f"{old}.*"):
            file.rename(file.with_name(file.name.replace(old, self.tree.stem)))

    def outage(self):
        self.down = True
        self.expect(self.project.cli("run", "--fresh", "--retries", 0), 1 if self.tree.lost_cases else 3)
        self.expect(self.project.cli("accept", "--all", "--retries", 0), 3)
        self.down = False

    def accept(self):
        self.expect(self.project.cli("accept"), 0)
        old = self.tree.baseline or {}
        self.record(
            {name for name in self.tree.ids if name not in old or old[name].prompt != self.tree.prompt}
        )

    def accept_changed(self):
        """Whatever made the last run red, this must clear."""
        against = ["--against", "main"] * self.on_branch
        before = self.passed_on_main if self.on_branch else self.used_to_pass
        self.expect(result := self.project.run(*against), self.code(before))
        if result.code:
            self.expect(self.project.cli("accept", "--changed"), 0)
            self.expect(self.project.cli("run", *against), 0)
            found = {
                name
                for name, id in self.tree.ids.items()
                if result.statuses[id] not in ("pass", "known_failing")
            }
            self.record(found | (self.tree.ids.keys() - (self.tree.baseline or {}).keys()))


class WithPytest(History):
    def write(self):
        self.project.ini()
        self.project.write("prompt.md", self.tree.prompt)
        self.project.write("test_it.py", PYTEST_FILE.format(cases=self.tree.ids, url=self.server.url))

    def check(self):
        self.expect(self.project.pytest(), self.code(self.used_to_pass))

    def outage(self):
        self.down = True
        self.expect(self.project.pytest(), 1)
        self.expect(self.project.pytest("--stillgood-accept"), 1)
        self.down = False

    def accept(self):
        self.expect(self.project.pytest("--stillgood-accept"), 0)
        self.record(self.tree.ids)


@pytest.mark.parametrize("seed", range(3))
def test_through_the_command(project, server, seed):
    WithTheCommand(project, server, seed).play(20)


@pytest.mark.parametrize("seed", range(2))
def test_through_pytest(tmp_path, server, seed):
    history = WithPytest(PytestProject(tmp_path), server, seed)
    history.accept()
    history.play(10)
