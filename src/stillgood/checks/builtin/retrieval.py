"""The check on which documents were retrieved."""

from typing import Any

from stillgood.checks.answer import Answer, Missing
from stillgood.checks.base import Check, Finding, Setup
from stillgood.checks.builtin.text import listed, texts
from stillgood.checks.parts import parts_of
from stillgood.core.errors import Misapplied, SuiteError
from stillgood.core.verdict import Retrieval
from stillgood.text.strings import as_text, quoted

__all__ = ["Retrieves"]


class Retrieves(Check):
    """The document with this id, or all of these, are among the first `k` that were retrieved.

    `at` picks the retrieved ids, best first; without it the answer is their list. `ids` defaults to the
    case's `expected`, and `k` to all that were retrieved. `min` is the share of `ids` that must be found.
    Reports give the mean recall at `k` and reciprocal rank. `not_retrieves` with a list means none of them.

        - retrieves: "{{ wanted }}"
          at: $.docs[*].id
          k: 3
        - retrieves: {ids: [refunds, returns, shipping], min: 0.6}
          at: $.sources
    """

    key = "retrieves"
    kind = "Retrieval"
    compares = True

    ids: str | int | list[str | int] | None = None
    k: int | None = None
    min: float = 1.0

    @property
    def picks_parts(self) -> bool:
        return True

    def prepare(self, setup: Setup) -> None:
        self._wanted = list(dict.fromkeys(text.strip() for text in texts(self.ids)))
        if self.k is not None and self.k < 1:
            raise SuiteError(f"`k` must be at least 1. It is {self.k}.")
        if not 0 < self.min <= 1:
            raise SuiteError(f"`min` is the share of ids to find: above 0 and at most 1. It is {self.min:g}.")
        if self.negate and self.min < 1:
            raise SuiteError("`min` does not apply, as none of the ids may be found. Remove it.")

    def test(self, answer: Answer) -> Finding:
        try:
            ranked = self._retrieved(answer)
        except Missing as missing:
            if self.negate:
                raise
            # It counts as a miss in the means, which would otherwise rise as answers break.
            return Finding(False, str(missing), 0.0, retrieval=Retrieval(self.k, 0.0, 0.0))
        first = ranked[: self.k]
        ranks = {name: first.index(name) + 1 for name in self._wanted if name in first}
        among = "the ranking" if self.k is None else f"the top {self.k}"
        if self.negate:
            return self.finding(bool(ranks), lambda: f"{among} includes {listed(list(ranks))}")
        recall = len(ranks) / len(self._wanted)
        figures = Retrieval(self.k, round(recall, 4), round(1 / min(ranks.values()), 4) if ranks else 0.0)
        if recall >= self.min:
            return Finding(True, score=figures.recall, retrieval=figures)
        lacking = [name for name in self._wanted if name not in ranks]
        later = "".join(
            f"; {quoted(name)} is at rank {ranked.index(name) + 1}" for name in lacking if name in ranked
        )
        reason = f"{among} lacks {listed(lacking)}, and has {listed(first)}{later}"
        return Finding(False, reason if first else "nothing was retrieved", figures.recall, retrieval=figures)

    def _retrieved(self, answer: Answer) -> list[str]:
        picked = [part.json for part in parts_of(self, answer)]
        items: list[Any] = [item for one in picked for item in (one if isinstance(one, list) else [one])]
        for item in items:
            if isinstance(item, dict | list):
                raise Misapplied(f"{quoted(item)} is no id. Pick the ids, like `at: $.docs[*].id`.")
        return [as_text(item).strip() for item in items]
