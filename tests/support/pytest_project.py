"""A scratch project, driven through pytest."""

import json
import re
from dataclasses import dataclass
from xml.etree import ElementTree

from support.project import Project, Result


@dataclass
class PytestResult(Result):
    junit: dict | None = None
    """Each test's name, with `passed`, `failure`, `error` or `skipped`."""
    xml: str = ""

    def named(self, outcome):
        return sorted(name for name, found in self.junit.items() if found == outcome)

    @property
    def counts(self):
        """Those of pytest's last line."""
        last = re.findall(r"^(?:=+ )?(\d+ .*) in [\d.]+s", self.text, re.MULTILINE)[-1]
        return {word: int(number) for number, word in re.findall(r"(\d+) (\w+)", last)}


class PytestProject(Project):
    def ini(self, *lines):
        settings = ["[pytest]", "asyncio_default_fixture_loop_scope = function", *lines]
        self.write("pytest.ini", "\n".join(settings))

    def pytest(self, *args, env=None, report=False):
        xml, ours = self.path / "junit.xml", self.path / "report.json"
        xml.unlink(missing_ok=True)
        ours.unlink(missing_ok=True)
        wanted = ["--stillgood-report", ours] if report else []
        args = ["--tb=short", "--junitxml", xml, *wanted, *args]
        done = self.run_module("pytest", args, {"COLUMNS": "200", **(env or {})})
        result = PytestResult(done.returncode, done.stdout + done.stderr)
        assert "INTERNALERROR" not in result.text, result.text
        if ours.exists():
            result.report = json.loads(ours.read_bytes())
        if xml.exists():
            result.xml, result.junit = xml.read_text(encoding="utf-8"), {}
            for case in ElementTree.fromstring(result.xml).iter("testcase"):
                tags = [part.tag for part in case if part.tag in ("failure", "error", "skipped")]
                if case.get("name"):
                    result.junit[case.get("name")] = tags[-1] if tags else "passed"
        return result

    def lines(self, name):
        return self.read(name).split()
