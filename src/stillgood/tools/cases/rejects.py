"""Adds an answer that a person has failed to its suite's `rejects`."""

from stillgood.approvals.corrections import Reload, refuse_promptfoo
from stillgood.approvals.edits import UserFile, in_yaml
from stillgood.core.errors import SuiteError
from stillgood.core.run import Sample
from stillgood.core.turns import calls_made
from stillgood.engine.prepare import PreparedSuite
from stillgood.engine.rejects import Rejects
from stillgood.text.privacy import HIDDEN, mask, mask_data
from stillgood.text.strings import shorten
from stillgood.tools.cases.case_file import WrittenCase, as_yaml


def has_reject(suite: PreparedSuite, case_id: str, answer: str) -> bool:
    entry = _entry(suite, case_id, answer)
    wanted = entry.get("case"), entry.get("vars", {}), entry["output"]
    return any((each.case, each.vars, each.output) == wanted for each in suite.suite.rejects)


def add_reject(reload: Reload, case_id: str, sample: Sample, note: str) -> PreparedSuite:
    """Returns the suite as it then is. The note becomes a comment."""
    suite, answer = reload(), sample.output
    refuse_promptfoo(suite, "`rejects`", "Give the test an assertion that this answer fails.")
    _refuse_unfit(sample)
    assert suite.suite.file
    if has_reject(suite, case_id, answer):
        return suite
    file, entry = UserFile(suite.suite.file), _entry(suite, case_id, answer)
    remark = "".join(filter(str.isprintable, shorten(mask(note), 100)))
    item = f"# {remark}\n" * bool(remark) + as_yaml([entry])

    def is_right() -> bool:
        Rejects(edited := reload())
        return len(edited.suite.rejects) == len(suite.suite.rejects) + 1 and has_reject(
            edited, case_id, answer
        )

    file.edit(in_yaml.append(file.text, "rejects", item, entry), is_right, "the answer")
    return reload()


def _refuse_unfit(sample: Sample) -> None:
    """An entry that lacks what made the answer bad would fail every run, whatever the checks."""
    turns = sample.transcript
    is_chain = any(turn.chain_step for turn in turns)
    is_conversation = not is_chain and sum(turn.role == "assistant" for turn in turns) > 1
    if is_conversation or calls_made(sample.model_calls, sample.calls):
        raise SuiteError("`rejects` holds one text, and this answer has tool calls or earlier turns.")
    if not sample.output.strip():
        raise SuiteError("`rejects` holds text, and this answer has none.")
    if HIDDEN in sample.output or mask(sample.output) != sample.output:
        raise SuiteError(
            "this answer holds personal data or a secret, which would be masked, and then no check could "
            "find it. Add it to `rejects` by hand, with made-up values."
        )


def _entry(suite: PreparedSuite, case_id: str, answer: str) -> WrittenCase:
    """An id that is made from a case's content would not outlast an edit, so such a case is spelt out."""
    pairs = zip(suite.suite.cases, suite.all_cases, strict=True)
    case = next((written for written, each in pairs if each.case.id == case_id), None)
    if case is None or case.id or case.checks:
        return {"case": case_id, "output": answer}
    asked = {name: value for name, value in case.vars.items() if name not in suite.target.answer_variables}
    expected = {} if case.expected is None else {"expected": case.expected}
    entry: WrittenCase = mask_data({"vars": asked, **expected, "output": answer})
    return entry
