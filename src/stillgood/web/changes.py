"""The actions that accept or reject a change, and that correct a case's `expected`."""

from functools import partial
from typing import Any, Literal

from msgspec import Struct

from stillgood.approvals.changed import result_of
from stillgood.approvals.corrections import Correction
from stillgood.approvals.edits import changed_meanwhile
from stillgood.approvals.review import Rejections, offers_in
from stillgood.checks.builtin.meaning.comparing import said, tidy
from stillgood.core.errors import SuiteError
from stillgood.reports.changes import NEVER_PASSES, THIN_CASE, proposal_text
from stillgood.store.files import shown
from stillgood.web.review import Review, displayed


class Decision(Struct):
    run: str
    id: str
    replaces: str
    choice: Literal["accept", "reject"]


class Decided(Struct):
    """What was done, in words."""

    done: str
    warning: str = ""


class OfCase(Struct, kw_only=True):
    run: str
    case: int
    """Its place among all the run's cases."""


class Corrected(OfCase, kw_only=True):
    text: str
    version: str


class ChangeActions:
    def __init__(self, review: Review) -> None:
        self._review = review

    def listed(self) -> list[dict[str, Any]]:
        review = self._review
        cases = (case for suite in review.run.suites for case in suite.cases)
        # A change has a copy of its case, but the very sample.
        places = {id(sample): place for place, case in enumerate(cases) for sample in case.samples}
        rejections = Rejections(review.state)
        return [
            {
                "id": change.id,
                "replaces": change.replaces,
                "case": places[id(change.sample)],
                "sample": change.case.samples.index(change.sample),
                "what": displayed(proposal_text(change)),
                "objection": displayed(change.objection),
                "isGolden": change.is_golden,
                "golden": displayed(change.golden) if change.golden_file else None,
                "answer": displayed(tidy(said(change.sample.as_output()))) if change.is_golden else None,
                "otherChecks": [
                    place
                    for place, each in enumerate(change.sample.checks)
                    if not each.key.startswith("golden:")
                ],
                "choice": "reject" if change in rejections and not review.reopens_rejected else None,
            }
            for change, _ in offers_in(review.run, review.suites, review.state)
        ]

    def decide(self, request: Decision) -> Decided:
        review = self._review
        review.require_run(request.run)
        offers = offers_in(review.run, review.load(), review.state)
        change, accept = next((offer for offer in offers if offer[0].id == request.id), (None, None))
        if not (change and accept):
            raise SuiteError(
                "this was accepted or edited since it was shown, so nothing was written. Reload."
            )
        if request.choice == "reject":
            Rejections(review.state).add(change)
            return Decided(f"The {'golden' if change.is_golden else 'baseline'} stays as it is.")
        if change.objection:
            raise SuiteError(f"it cannot be accepted, as {change.objection}.")
        if change.replaces != request.replaces:
            raise changed_meanwhile(change.golden_file or "the baseline")
        written = accept()
        done = f"Wrote {shown(written.path)}." if written.path else "The golden has it already."
        return Decided(done + f" {THIN_CASE}" * change.is_thin, NEVER_PASSES * written.never_passes)

    def expected(self, request: OfCase) -> dict[str, Any]:
        _, correction = self._open(request)
        file = correction.file
        return {
            "text": correction.text,
            "isData": correction.is_data,
            "file": file.where.file,
            "version": file.version,
        }

    def correct(self, request: Corrected) -> None:
        suite, correction = self._open(request)
        correction.write(request.text, request.version, partial(self._review.reloaded, suite))

    def _open(self, request: OfCase) -> tuple[str, Correction]:
        """With the name of the case's suite."""
        review = self._review
        review.require_run(request.run)
        cases = [(result, case) for result in review.run.suites for case in result.cases]
        for suite in review.load() if 0 <= request.case < len(cases) else ():
            result, case = cases[request.case]
            if result_of(suite, review.run, review.state) is result:
                return suite.suite.name, Correction(suite, case)
        raise SuiteError("this case is not of a suite under review. Run its suite, and review that.")
