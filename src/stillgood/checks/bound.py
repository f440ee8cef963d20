"""One prepared check with its modifiers: from an answer to a verdict."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from msgspec import structs

from stillgood.calls.tap.offline import run_unless_it_calls_out
from stillgood.checks.answer import Answer, Missing
from stillgood.checks.base import Check, Finding
from stillgood.checks.parts import json_path, parts_of
from stillgood.core.errors import Misapplied, NoVerdict, SuiteError
from stillgood.core.verdict import Outcome, Verdict
from stillgood.text.strings import describe, valid

if TYPE_CHECKING:
    from stillgood.checks.expression import Expression

_DETAILS = ("score", "label", "call", "allowed", "retrieval", "expected", "paths")


class BoundCheck:
    """`when` is the condition that is still open once the case is known."""

    def __init__(self, check: Check, key: str, when: "Expression | None") -> None:
        if check.section is not None and not check.section.strip():
            raise SuiteError("`section` is empty. Give it a heading.")
        self.check = check
        self.key = key
        self.name = check.name or check.typed_key
        self.when = when
        if check.at is not None:
            json_path(check.at)
        self._whole = check.picks_parts or (check.at is None and check.section is None)
        self._passed = self.verdict("pass")
        self._test = check.test if check.test.__module__.startswith("stillgood.") else self._test_as_user_code
        self.begin: Callable[[Answer], Verdict | Awaitable[Verdict]] = (
            self._judge_part if self._whole and not when else self._judge_parts
        )
        """`judge`, with nothing to await where the verdict is known at once, as most are."""

    def verdict(self, outcome: Outcome, reason: str = "") -> Verdict:
        return Verdict(self.name, outcome, reason, None, self.key, self.check.critical)

    async def judge(self, answer: Answer) -> Verdict:
        """Never raises."""
        verdict = self.begin(answer)
        return verdict if isinstance(verdict, Verdict) else await verdict

    def _judge_part(self, part: Answer) -> Verdict | Awaitable[Verdict]:
        try:
            found = self._test(part)
            return self._conclude(found) if isinstance(found, Finding) else self._conclude_later(found)
        except Exception as error:
            return self._stopped_by(error)

    async def _conclude_later(self, pending: Awaitable[Finding]) -> Verdict:
        try:
            return self._conclude(await pending)
        except Exception as error:
            return self._stopped_by(error)

    async def _judge_parts(self, answer: Answer) -> Verdict:
        """Among the parts, a certain failure outweighs an error, and an error a pass."""
        try:
            if self.when and not self.when.holds(answer.case, answer):
                return ruled_out(self.check, self.key)
            parts = [answer] if self._whole else parts_of(self.check, answer)
        except Exception as error:
            return _placed(self._stopped_by(error), self.check.at)
        verdict = self._passed if parts else structs.replace(self._passed, idle=True)
        for part in parts:
            if not isinstance(latest := self._judge_part(part), Verdict):
                latest = await latest
            if latest.outcome == "fail":
                return _placed(latest, part.subject if part.is_data else None)
            if verdict.outcome != "error" and not (verdict.allowed and latest is self._passed):
                verdict = latest
        return verdict

    async def _test_as_user_code(self, answer: Answer) -> Finding:
        """A check of the user's own class may call `expect` or `Conversation`."""

        async def test() -> Finding:
            found = self.check.test(answer)
            return await found if isinstance(found, Awaitable) else found

        return await run_unless_it_calls_out(answer.caller, test)

    def _conclude(self, found: Finding) -> Verdict:
        passes = bool(found.holds) != self.check.negate
        if passes and not found.reason and found.score is None and found.label is None and not found.allowed:
            return self._passed
        outcome: Outcome = "pass" if passes else "fail"
        verdict = self.verdict(outcome, valid(found.reason))
        return structs.replace(verdict, **{name: getattr(found, name) for name in _DETAILS})

    def _stopped_by(self, error: Exception) -> Verdict:
        if isinstance(error, Missing):
            return self.verdict("fail", str(error))
        if isinstance(error, Misapplied):
            return structs.replace(self.verdict("error", str(error)), misapplied=True)
        expected = isinstance(error, NoVerdict | SuiteError)
        return self.verdict("error", str(error) if expected else f"the check raised {describe(error)}")


def _placed(verdict: Verdict, path: str | None) -> Verdict:
    """A failure is at `path`, unless its check has said where more exactly."""
    is_unplaced = path and verdict.outcome == "fail" and not verdict.paths
    return structs.replace(verdict, paths=(path,)) if is_unplaced else verdict


def ruled_out(check: Check, key: str) -> Verdict:
    """The verdict of a check whose `when` does not hold."""
    name, reason = check.name or check.typed_key, f"`{check.when}` does not hold"
    return Verdict(name, "skipped", reason, key=key, critical=check.critical, idle=True)


def condition_of(check: Check) -> "Expression | None":
    """The check's `when`, compiled."""
    if check.when is None:
        return None
    from stillgood.checks.expression import expression

    return expression(check.when)
