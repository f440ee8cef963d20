"""What `draft` needs of a suite, and what it may cost."""

from collections.abc import Sequence

from msgspec import structs

from stillgood.calls.session import Session
from stillgood.calls.streams import Stream
from stillgood.checks import options
from stillgood.checks.base import Setup
from stillgood.core.case import Case
from stillgood.core.chat import Usage
from stillgood.core.errors import SuiteError, Where
from stillgood.core.plans import DraftPlan, Estimate
from stillgood.engine.estimates import CHARS_A_TOKEN, estimate
from stillgood.engine.prepare import require_prices
from stillgood.engine.sampling import Order
from stillgood.engine.suite import Suite
from stillgood.gate.proof import FEWEST_SAMPLES, MOST_SAMPLES
from stillgood.loading.suites.extends import Lineage
from stillgood.models.registry import open_model
from stillgood.store.files import shown
from stillgood.targets.app.base import AppTarget
from stillgood.tools.coverage.instructions import Instructions
from stillgood.tools.draft.form import Form
from stillgood.tools.draft.proposals import TRIES

MOST_BY_DEFAULT, QUESTIONS_BY_DEFAULT = 20, 10
_USUAL_WRITER_CALL = Usage(input=900, output=150)
_COVERAGE_ROUNDS = 2
_LOADING_CHECKS = ("python", "javascript", "schema")


def ready_to_draft(suite: Suite, earlier: Sequence[Case], *, from_documents: bool) -> Suite:
    """The suite with the `earlier` drafts that it does not list. Raises `SuiteError` if none can be added."""
    assert suite.file
    where, target = Where(shown(suite.file)), suite.target
    if suite.judge_model is None:
        raise SuiteError(
            "`draft` has the suite's `judge_model` write cases, and none is chosen for you. "
            "Add one, like `judge_model: anthropic:claude-sonnet-5-6`.",
            where,
        )
    if not target.redrawable:
        raise SuiteError("this suite's answers are recorded, so a new input would get none.", where)
    if not (from_documents or target.variant or (isinstance(target, AppTarget) and target.tapping)):
        raise SuiteError(
            "`draft` removes instructions from a prompt, or from an application's model calls, and can see "
            "neither here. Name another suite, or write questions with --from DOCS.",
            where,
        )
    if Lineage(suite.folder, suite.file.name).merged().keys() & {"images", "files"}:
        raise SuiteError("this suite's cases need images or files, and `draft` writes only text.", where)
    for check in suite.checks:
        if check.key in _LOADING_CHECKS and options.templated(check, options.chosen(check)):
            raise SuiteError(
                f"a case's variable chooses what `{check.key}` loads, and no model may write that. "
                "Move the check to the cases that need it.",
                check.where,
            )
    if suite.budget.usd is not None:
        require_prices(Setup(suite.folder, suite.judge_model), target.models, judged=True, where=where)
    cases = [*suite.cases, *earlier]
    if not suite.cases and target.variant and not target.variant.prompt.placeholders:
        # `{name}` and `$name` count as placeholders only once there is a case with that variable.
        target = target.fitted(target.possible_variables - target.variables)
    return structs.replace(suite, target=target, cases=cases)


async def plan_draft(form: Form, session: Session, count: int | None) -> DraftPlan:
    suite, stand_ins = form.suite, form.stand_ins()
    assert suite.judge_model
    variant = suite.target.variant
    instructions = Instructions(variant.prompt).count if variant else None
    wanted = count or (MOST_BY_DEFAULT if instructions is None else min(instructions, MOST_BY_DEFAULT))
    sample = await estimate(session, stand_ins, [Order(suite.target, stand_ins.cases[0], Stream.DRAFT - 1)])
    prompt = Usage(input=sum(map(len, suite.target.version().prompts.values())) // CHARS_A_TOKEN)
    writer = open_model(suite.judge_model, suite.folder.path)
    asking = Estimate(judge_calls=1, usd=writer.cost(_USUAL_WRITER_CALL + prompt))
    cases = len(suite.cases) + wanted
    return DraftPlan(
        suite.name,
        len(suite.cases),
        instructions,
        wanted,
        least=(asking + sample * FEWEST_SAMPLES) * wanted,
        most=(asking + sample * MOST_SAMPLES) * (TRIES * wanted),
        coverage=sample * (_COVERAGE_ROUNDS * cases * (1 + (instructions or 0))),
    )
