"""Labels from `review`, as evidence on a suite's judges."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from msgspec import structs

from stillgood.calls.session import Session
from stillgood.checks.plan import CheckPlan
from stillgood.core.case import Case
from stillgood.core.chat import Output
from stillgood.core.errors import SuiteError, Where
from stillgood.core.verdict import Verdict
from stillgood.engine.identity import case_fingerprint
from stillgood.engine.prepare import PreparedSuite
from stillgood.engine.suite import Suite
from stillgood.store.files import shown
from stillgood.text.privacy import mask_data
from stillgood.text.strings import counted, suggest
from stillgood.tools.calibrate.agreement import Calibration, Graded, of_graded
from stillgood.tools.calibrate.labels import Judged, Label, LabelsFile, labels_path
from stillgood.tools.calibrate.rows import LabelledRow, Reviewed
from stillgood.tools.calibrate.verdicts import Asking, is_graded, judges_of, step_judges

_BEST_FIRST = ("pass", "error", "fail")


def judge_names(suite: PreparedSuite) -> dict[str, str]:
    """Each judge's name, by the key that its verdicts have. An edited judge has another key.

    Those of single cases, or of their steps, are taken together: each has too few answers to be measured.
    """
    cases = [structs.replace(each.case, checks=()) for each in suite.all_cases]
    bound = (one for each in suite.all_cases for one in each.checks.bound)
    names = {one.key: f"cases.{one.name}" for one in bound if is_graded(one.check)}
    for each in suite.all_cases:
        of_steps = step_judges(suite.suite, each.case)
        heads = ((key, key.partition(":")[0]) for key in sorted(each.outline.keys))
        names |= {key: of_steps[head] for key, head in heads if head in of_steps}
    for name, check in judges_of(suite.suite).items():
        plan = CheckPlan([check], suite.setup, from_model=False)
        names |= {key: name for case in cases for key in plan.keys_for(case)}
    return names


def asked_of(case: Case, suite: PreparedSuite) -> str:
    """`Label.asked`, which outlasts a correction to `expected`."""
    return case_fingerprint(structs.replace(case, expected=None), suite.target)


def graded(
    label: Label, verdicts: Iterable[Judged], names: Mapping[str, str]
) -> Iterator[tuple[str, Graded]]:
    """The label beside each judge's verdict, with its name. `names` is from `judge_names`.

    A label is of the whole answer, so of judges that are taken together, the worst verdict counts.
    """
    given = (each for each in verdicts if each.key in names and each.outcome != "skipped")
    worst = {
        names[each.key]: each for each in sorted(given, key=lambda each: _BEST_FIRST.index(each.outcome))
    }
    for name, verdict in worst.items():
        passed = None if verdict.outcome == "error" else verdict.outcome == "pass"
        yield (
            name,
            Graded(label.case, label.label == "pass", passed, None, verdict.reason, label.output or ""),
        )


def _as_rows(labels: Iterable[Label], suite: PreparedSuite, path: Path) -> list[LabelledRow]:
    """For a judge to be asked again. A case that still has the same input is taken as it is today."""
    today, where = {each.case.id: each.case for each in suite.all_cases}, Where(shown(path))
    rows = []
    for number, label in enumerate(labels, 1):
        if (case := today.get(label.case)) and asked_of(case, suite) == label.asked:
            case = structs.replace(case, checks=())
        else:
            case = Case(id=label.case, vars=label.vars, expected=label.expected, tags=label.tags, where=where)
        output = Output(label.output or "", calls=label.calls, transcript=label.transcript)
        parts = {"id": label.case, "label": label.label}
        reviewed = Reviewed(case, output, label.sent, _standing(label, case))
        rows.append(LabelledRow(where, number, "", parts, {}, reviewed))
    return rows


def _standing(label: Label, case: Case) -> dict[str, Verdict]:
    if not label.masked or mask_data(case.expected) != label.expected:
        return {}
    given = (each for each in label.verdicts if each.outcome != "error")
    return {each.key: Verdict("", each.outcome, each.reason, each.score) for each in given}


def caveats(labels: Collection[Label]) -> list[str]:
    """Sentences on the labels that do not enter the error rates, or that may bias them."""
    kinds = Counter((label.random, label.label == "skip") for label in labels)
    notes = []
    if chosen := kinds[False, False]:
        notes.append(f"Left out of the figures: {counted(chosen, 'label')} from outside the random sample.")
    if skipped := kinds[True, True]:
        notes.append(f"Skipped: {skipped:,} of the random sample. Skipping hard answers flatters a judge.")
    if changed := sum(label.counts and bool(label.blind) for label in labels):
        notes.append(
            f"Changed once the verdict was shown: {changed:,} of the random sample. "
            "Rereading only the disagreements flatters a judge."
        )
    return notes


def labelled_suites(suites: Sequence[Suite], file: Path | None) -> list[tuple[Suite, Path]]:
    """Each suite that has labels, with their file. A named `file` is its own suite's, or the only one's."""
    found = [(suite, labels_path(suite)) for suite in suites if labels_path(suite).exists()]
    if file is None:
        remedy = "there are no labels yet. Give some in `stillgood review --web`, or name a table of yours."
    else:
        found = (
            [(suites[0], file)] if len(suites) == 1 else [each for each in found if each[1].samefile(file)]
        )
        remedy = f"no suite beside {shown(file)} has these labels. Name the suite after the file."
    if not found:
        raise SuiteError(remedy)
    return found


class Measuring:
    """Each judge of some suites, on the random sample of their labels. Making one sends nothing."""

    def __init__(
        self, suites: Sequence[PreparedSuite], files: Sequence[Path], wanted: str | None, bar: float | None
    ) -> None:
        keyed = [judge_names(suite) for suite in suites]
        names = {name for each in keyed for name in each.values()}
        if not names:
            raise SuiteError(
                "the suite has no `judge`, `similar` or `means` that judges one answer. Add one. "
                "To measure a pairwise judge, name a table of labels."
            )
        if wanted is not None and wanted not in names:
            raise SuiteError(f"--check: there is no `{wanted}` to measure. {suggest(wanted, names)}")
        if bar is not None and wanted is None and len(names) > 1:
            raise SuiteError(f"--min is one check's bar. Choose it with --check: {', '.join(sorted(names))}.")
        self.notes: list[str] = []
        self._wanted, self._bar = wanted, bar
        self._asked: list[tuple[Suite, str, Asking]] = []
        self._recorded: list[Calibration] = []
        for suite, file, judges in zip(suites, files, keyed, strict=True):
            with suite.suite.folder.environment:
                self._add(suite, file, judges, f"{suite.suite.name}: " * (len(suites) > 1))

    def _add(self, suite: PreparedSuite, file: Path, names: Mapping[str, str], prefix: str) -> None:
        labels = LabelsFile(file).read().values()
        self.notes += [prefix + note for note in caveats(labels)]
        if not (sample := [label for label in labels if label.counts]):
            return
        rows = _as_rows(sample, suite, file)
        if masked := sum(label.masked for label in sample):
            self.notes.append(
                f"{prefix}Personal data is masked in {counted(masked, 'answer')}, "
                "which is how a new or edited judge sees it."
            )
        askable = judges_of(suite.suite) if all(label.output is not None for label in sample) else {}
        recorded = [pair for label in sample for pair in graded(label, label.verdicts, names)]
        for name in (name for name in dict.fromkeys(names.values()) if self._wanted in (None, name)):
            if name in askable:
                self._asked.append(
                    (suite.suite, prefix + name, Asking(suite.suite, askable[name], rows, self._bar))
                )
            else:
                self._add_recorded(prefix + name, [item for judge, item in recorded if judge == name])

    def _add_recorded(self, name: str, items: list[Graded]) -> None:
        why = "as it belongs to single cases or steps, or the labels hold no answers"
        if self._bar is not None:
            raise SuiteError(f"--min needs {name} to be asked again. It cannot be, {why}.")
        self.notes.append(f"{name} was not asked again, {why}. The verdicts kept with the labels count.")
        if items:
            self._recorded.append(of_graded(name, items, None))

    async def results(self, session: Session) -> list[Calibration]:
        await session.side_by_side(
            [(suite.folder, partial(one.ask, session)) for suite, _, one in self._asked]
        )
        results = [asking.result(name, "") for _, name, asking in self._asked if asking.has_result]
        if not (results or self._recorded):
            remedy = (
                "no judged answer of the random sample has a label. Give some in `stillgood review --web`."
            )
            raise SuiteError(" ".join([remedy, *self.notes]))
        return results + self._recorded
