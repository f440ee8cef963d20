import os

import work
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, mean, scorer
from inspect_ai.solver import generate, prompt_template

url, tickets, concurrency = work.arguments()
CHECKS = work.five_checks().values()
os.environ |= {"BENCH_API_KEY": "none", "BENCH_BASE_URL": url}


@scorer(metrics=[mean()])
def five_checks():
    async def score(state, target):
        return Score(value=int(all([check(state.output.completion) for check in CHECKS])))  # noqa: C419

    return score


task = Task(
    dataset=[Sample(input=ticket) for ticket in tickets],
    solver=[prompt_template(work.TEMPLATE.format(ticket="{prompt}")), generate()],
    scorer=five_checks(),
)
quiet = {
    "display": "none",
    "log_samples": False,
    "log_realtime": False,
    "score_display": False,
    "ctl_server": False,
}
(log,) = eval(task, model="openai-api/bench/bench", max_connections=concurrency, **quiet)
print(round(log.results.scores[0].metrics["mean"].value * len(tickets)), "passed")
