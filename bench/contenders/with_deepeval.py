import asyncio

import work
from deepeval import evaluate
from deepeval.evaluate import AsyncConfig, CacheConfig, DisplayConfig
from deepeval.metrics import BaseMetric
from deepeval.test_case import LLMTestCase

url, tickets, concurrency = work.arguments()
CHECKS = work.five_checks().values()


class FiveChecks(BaseMetric):
    def __init__(self):
        self.threshold = 1

    def measure(self, test_case, *args, **kwargs):
        self.success = all([check(test_case.actual_output) for check in CHECKS])  # noqa: C419
        self.score = float(self.success)
        return self.score

    async def a_measure(self, test_case, *args, **kwargs):
        return self.measure(test_case)

    def is_successful(self):
        return self.success


async def answers():
    ask, slots = work.openai_asker(url), asyncio.Semaphore(concurrency)

    async def one(ticket):
        async with slots:
            return LLMTestCase(input=ticket, actual_output=await ask(ticket))

    return await asyncio.gather(*map(one, tickets))


result = evaluate(
    asyncio.run(answers()),
    [FiveChecks()],
    async_config=AsyncConfig(max_concurrent=concurrency),
    display_config=DisplayConfig(show_indicator=False, print_results=False, inspect_after_run=False),
    cache_config=CacheConfig(write_cache=False),
)
print(sum(test.success for test in result.test_results), "passed")
