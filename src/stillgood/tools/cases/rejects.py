"""Adds an answer that a person has failed to its suite's `rejects`."""

from stillgood.approvals.corrections import Reload
from stillgood.approvals.edits import UserFile, in_yaml
from stillgood.core.errors import SuiteError
from stillgood.engine.prepare import PreparedSuite
from stillgood.engine.rejects import Rejects
from stillgood.text.privacy import mask
from stillgood.text.strings import as_text, shorten
from stillgood.tools.cases.case_file import as_yaml


def known_rejects(suite: PreparedSuite) -> list[tuple[str | None, str]]:
    """The case and the text of each."""
    return [(each.case, as_text(each.output)) for each in suite.suite.rejects]


def add_reject(reload: Reload, case_id: str, answer: str, note: str) -> PreparedSuite:
    """Returns the suite as it then is. The answer is masked, and the note becomes a comment."""
    suite, answer = reload(), mask(answer)
    assert suite.suite.file
    if not answer.strip():
        raise SuiteError("`rejects` holds text, and this answer has none.")
    if (case_id, answer) in (before := known_rejects(suite)):
        return suite
    file, entry = UserFile(suite.suite.file), {"case": case_id, "output": answer}
    remark = "".join(filter(str.isprintable, shorten(mask(note), 100)))
    item = f"# {remark}\n" * bool(remark) + as_yaml([entry])

    def is_right() -> bool:
        Rejects(edited := reload())
        return known_rejects(edited) == [*before, (case_id, answer)]

    file.edit(in_yaml.append(file.text, "rejects", item, entry), is_right, "the answer")
    return reload()
