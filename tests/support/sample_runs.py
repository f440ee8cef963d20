"""Made-up runs with every kind of result in them, for the reports to show."""

from msgspec import structs

from stillgood.core.chat import Message, ToolCall, Usage
from stillgood.core.errors import Where
from stillgood.core.findings import Blame, Coverage, Edit, Passage, VariantResult
from stillgood.core.run import (
    Averages,
    CaseResult,
    Change,
    Point,
    Reference,
    Run,
    Sample,
    Spending,
    SuiteResult,
    Version,
    worst,
)
from stillgood.core.settings import Gate
from stillgood.core.verdict import Tally, Verdict

LABELS = ("billing", "bug", "feature")
SYSTEM = "You sort support tickets.\nName exactly one category.\nNever promise a refund.\nBe brief."


def run_of(*suites, **fields):
    calls = Spending(128, 40, 41_000, 3_900, 0.061)
    usual = {"verdict": worst([suite.verdict for suite in suites]), "usd": calls.usd, "commit": "4f2a91c07d"}
    started = "2026-12-30T09:41:00Z"
    return Run(
        calls=calls,
        judge_calls=Spending(),
        seconds=8.4,
        started=started,
        suites=list(suites),
        **usual | fields,
    )


def ticket(number, status="pass"):
    expected = LABELS[number % 3]
    given = expected if status in ("pass", "fixed") else LABELS[(number + 1) % 3]
    text = f"Hello, this is about order {number}. Since Tuesday something has been off with it. Can you look?"
    verdict = Verdict("label", "pass", label=given)
    if given != expected:
        verdict = Verdict("label", "fail", f'expected "{expected}", found "{given}"', label=given)
    answer = (
        f"This is a {given} ticket. I have passed order {number} to the team, who will reply within a day."
    )
    sample = Sample(
        answer, [verdict, Verdict("words", "pass")], 0, usage=Usage(310, 24), usd=0.00043, seconds=0.62
    )
    if status == "error":
        sample = Sample("", [], 0, error="the service answered HTTP 500")
    case = CaseResult(
        f"ticket-{number}",
        status,
        [sample],
        vars={"ticket": text},
        expected=expected,
        tags=["priority"] if number % 5 == 0 else [],
        where=Where("tickets.csv", number + 2),
        sent=[Message("system", SYSTEM), Message("user", text)],
    )
    if status == "regressed":
        case.changes = [Change("label", Tally(10, 10), Tally(0, 3))]
        case.answer_before = f"This is a {expected} ticket. I have passed order {number} to the team."
        case.samples += [structs.replace(sample, index=index, follow_up=True) for index in (1, 2)]
    return case


def triage(count=120):
    """A regression, with one case of each other status among many that pass."""
    statuses = ["regressed", "regressed", "fail", "error", "suspect", "fixed", "flaky", "known_failing"]
    cases = [ticket(number, statuses[number] if number < 8 else "pass") for number in range(count)]
    model = {"id": "anthropic:claude-haiku-5-5"}
    before = Version({"triage.md": SYSTEM.replace("Be brief.", "Be brief, and keep to the facts.")}, model)
    rates = (0.95, 0.97, 0.96, 0.99, 0.98, 0.98, 1.0, 0.99, 0.98, 0.87)
    trend = [
        Point(
            f"2026-12-{21 + day}T09:41:00Z",
            f"{day}f2a91c",
            f"v{day // 3}",
            model["id"],
            "pass" if rate > 0.9 else "fail",
            rate,
            0.0004 + day // 3 * 1e-5,
            0.5 + day % 4 * 0.04,
        )
        for day, rate in enumerate(rates)
    ]
    return SuiteResult(
        "triage",
        "fail",
        0.87,
        cases,
        file="stillgood.yaml",
        reasons=["2 cases regressed."],
        gate=Gate(pass_rate=0.9),
        version=Version({"triage.md": SYSTEM}, model, ["Shorten the last rule"]),
        reference=Reference("main", before, before=Averages(300, 0.0004), now=Averages(334, 0.00043)),
        trend=trend,
    )


def with_findings(suite):
    edit = Edit("triage.md, line 4", ["Be brief, and keep to the facts."], ["Be brief."])
    blame = Blame([edit], Tally(0, 6), Tally(6, 6), True, "Reverting this edit makes the suite good again.")
    states = ("not_tested", "protected", "unprotected", "unsure")
    passages = [
        Passage("triage.md", line, state, 6, [("ticket-9", "label")] * (state == "protected"))
        for line, state in zip(SYSTEM.splitlines(keepends=True), states, strict=True)
    ]
    return structs.replace(suite, blame=blame, coverage=Coverage(passages))


def agent():
    call = ToolCall("get_weather", {"city": "Paris"})
    transcript = (
        Message("user", "Do I need a coat in Rome?"),
        Message("assistant", "I will look up the weather.", calls=(call,)),
        Message("tool", '{"celsius": 9}', answers=call),
        Message("assistant", "Yes: it is 9 degrees."),
    )
    verdict = Verdict("calls", "fail", 'get_weather: expected city "Rome", found "Paris"')
    sample = Sample("Yes: it is 9 degrees.", [verdict], 0, calls=(call,), transcript=transcript, wrong_turn=1)
    case = CaseResult("weather", "fail", [sample], vars={"question": transcript[0].content})
    return SuiteResult("agent", "fail", 0.0, [case], reasons=["1 of 1 case failed."])


def compared():
    """Two prompts by two models."""
    suites = []
    findings = ((None, 3), ("better", 0), ("worse", 8), ("cannot tell", 2))
    for place, (finding, failing) in enumerate(findings):
        prompt, model = ("long.md", "short.md")[place // 2], ("openai:small", "openai:large")[place % 2]
        cases = [ticket(number, "fail" if number < failing else "pass") for number in range(20)]
        found = VariantResult(prompt, model, usd=0.0004 * (1 + place % 2 * 4), seconds=0.6 + place % 2)
        if finding:
            found.against, found.finding, found.difference = suites[0].name, finding, (3 - failing) / 20
            found.interval = (found.difference - 0.1, found.difference + 0.1)
            found.differing = [f"ticket-{number}" for number in range(min(3, failing), max(3, failing))]
        suites.append(SuiteResult(f"{prompt} on {model}", "pass", 1 - failing / 20, cases, comparison=found))
    return suites
