"""A check that the user writes as an expression."""

from stillgood.checks.answer import Answer
from stillgood.checks.base import Check, Finding, Setup
from stillgood.text.strings import shorten

__all__ = ["Expr"]


class Expr(Check):
    """A condition of your own, in Jinja's expression syntax.

    `condition` sees `output` (the text), `json` (its JSON value), `vars` and `expected`; with `at` or
    `section`, the first two are that part. It may use Jinja's filters, the methods of text, and `abs`, `all`,
    `any`, `float`, `int`, `len`, `max`, `min`, `round`, `sorted`, `str` and `sum`. An undefined name, text
    ordered against a number, or a result other than true or false is an error.

        - expr: vars.priority != "high" or json.sentiment == "negative"
        - expr: json.lines | sum(attribute="price") == json.total
    """

    key = "expr"
    is_decisive = True
    verbatim = ("condition",)

    condition: str

    def prepare(self, setup: Setup) -> None:
        from stillgood.checks.expression import expression

        self._expression = expression(self.condition)

    def test(self, answer: Answer) -> Finding:
        holds = self._expression.holds(answer.case, answer)
        return self.finding(holds, lambda: self._explain(holds, answer))

    def _explain(self, holds: bool, answer: Answer) -> str:
        place = f" at {answer.subject}" if self.at or self.section else ""
        values = self._expression.values(answer)
        return f"`{shorten(self.condition, 120)}` is {str(holds).lower()}{place}{values and ': '}{values}"

    def in_words(self) -> str | None:
        if not self._expression.names.isdisjoint(("vars", "expected")):
            return None
        return f"{self.subject} {self.must} make this true: {self.condition}"
