from dataclasses import dataclass

import work
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Evaluator

url, tickets, concurrency = work.arguments()
CHECKS = work.five_checks()


@dataclass
class FiveChecks(Evaluator):
    """One async evaluator for all five, which is quicker than five of them."""

    async def evaluate(self, ctx):
        return {name: check(ctx.output) for name, check in CHECKS.items()}


cases = [Case(name=f"t{number}", inputs=ticket) for number, ticket in enumerate(tickets)]
dataset = Dataset(name="bench", cases=cases, evaluators=[FiveChecks()])
report = dataset.evaluate_sync(work.openai_asker(url), max_concurrency=concurrency, progress=False)
print(sum(all(result.value for result in case.assertions.values()) for case in report.cases), "passed")
