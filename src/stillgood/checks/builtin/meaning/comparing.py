"""The base of the checks that compare an answer with a golden or a baseline's answer."""

from pathlib import Path

from stillgood.checks.answer import Answer, Missing
from stillgood.checks.base import Check, Setup
from stillgood.checks.parts import parts_of
from stillgood.core.case import Case
from stillgood.core.chat import Output, ToolCall
from stillgood.core.errors import SuiteError
from stillgood.store.files import read_text, shown
from stillgood.store.goldens import Goldens
from stillgood.text.search import fold
from stillgood.text.strings import as_text, fingerprint


def said(output: Output) -> str:
    """The answer's text; or its tool calls, where it has only those."""
    if output.text.strip() or not output.calls:
        return output.text
    return "\n".join(map(call_text, output.calls))


def call_text(call: ToolCall) -> str:
    return f"{call.name}({as_text(call.args)})"


def tidy(text: str) -> str:
    """Without what an editor or git may change: line endings, trailing spaces, blank lines at either end."""
    lines = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return "\n".join(line.rstrip() for line in lines).strip("\n")


class Comparing(Check, kw_only=True):
    """A check whose `at` and `section` pick from both the answer and what it is compared with."""

    kind = "Meaning"

    @property
    def golden_folder(self) -> str | None:
        """Where it keeps goldens, if it does."""
        return None

    def goldens(self, setup: Setup) -> Goldens:
        name = self.golden_folder or ""
        if not name.strip():
            raise SuiteError("it needs a folder, like `golden: expected`.")
        path = setup.once(("folder", name), lambda: setup.folder.locate(name).resolve())
        return setup.once(path, lambda: Goldens(path))

    def _claim(self, setup: Setup, case: Case) -> None:
        if not case.id:
            raise SuiteError("a golden is named by its case's id, and this case has none.")
        self.goldens(setup).claim(case.id)

    def _golden_digest(self, setup: Setup, case: Case) -> str:
        path = self.goldens(setup).find(case.id)
        return fingerprint(fold(tidy(read_text(path)))) if path else ""

    def _golden(self, setup: Setup, case: Case) -> tuple[Path, str]:
        goldens = self.goldens(setup)
        if (path := goldens.find(case.id)) is None:
            raise Missing(f"{shown(goldens.path)}/ has no golden for this case. {setup.updating} writes it.")
        return path, tidy(read_text(path))

    def _picked(self, answer: Answer, subject: str, text: str) -> str:
        """The text of whatever `section` and `at` pick from `text`."""
        return "\n\n".join(tidy(part.text) for part in parts_of(self, answer.text_part(subject, text)))
