"""The run and its suites as the page's script reads them."""

from typing import Any

from msgspec import structs

from stillgood.core.findings import Blame, Draft, Proposal
from stillgood.core.run import Point, Run, SuiteResult, unjudged_cases
from stillgood.gate.confusion import NO_LABEL, Confusion, confusions
from stillgood.reports import changes, summary
from stillgood.reports.excerpts import UniqueNames, excerpt, masked_passages, masked_version
from stillgood.reports.headline import Variant, headline, ranked, subject, variants_by_suite
from stillgood.reports.page.room import MOST_CHARS
from stillgood.reports.version_diff import new_changelog, version_diff
from stillgood.text.strings import dollars
from stillgood.text.templates import map_texts


def overview(run: Run, *, masked: bool) -> dict[str, Any]:
    def shown(value: Any) -> Any:
        return map_texts(value, lambda text: excerpt(text, MOST_CHARS, masked=masked))

    fields, found = variants_by_suite(run), headline(run)
    variants = {id(variant.result): variant for field in fields for variant in field}
    places = {id(suite): place for place, suite in enumerate(run.suites)}
    suites = [shown(_suite(suite, variants.get(id(suite)), masked)) for suite in run.suites]
    names = UniqueNames()
    for suite in suites:
        suite["name"] = names.take(suite["name"])
    advice = [f"If this is intended: {command}"] if (command := changes.accept_command(run)) else []
    return {
        "outcome": found.outcome,
        "headline": shown(found.title),
        "subject": subject(run),
        "draft": run.draft and shown(_draft(run.draft)),
        "facts": summary.spending_facts(run.calls, run.judge_calls, run.seconds),
        "opening": shown([*found.lines, *changes.opening_lines(run, with_losses=False)]),
        "notes": shown([*summary.run_notes(run), *summary.replay_notes(run), *advice]),
        "started": run.started,
        "commit": summary.commit_text(run.commit, bool(run.edits)),
        "masked": masked,
        "suites": suites,
        "rankings": [[places[id(variant.result)] for variant in ranked(field)] for field in fields],
    }


def _suite(suite: SuiteResult, variant: Variant | None, masked: bool) -> dict[str, Any]:
    view: dict[str, Any] = {
        "name": suite.name,
        "verdict": suite.verdict,
        "tested": suite.version.tested,
        "reasons": [] if suite.comparison else [*filter(None, [changes.net_result(suite)]), *suite.reasons],
        "rate": suite.pass_rate,
        "rateText": summary.rate_text(suite.pass_rate),
        "bar": suite.gate.pass_rate,
        "facts": summary.rate_facts(suite),
        "notes": summary.suite_notes(suite),
        "confusions": [_confusion(suite, found) for found in confusions(suite.cases)],
        "trend": [_point(point) for point in suite.trend],
        "blame": suite.blame and _blame(suite.blame),
    }
    if coverage := suite.coverage:
        passages = masked_passages(coverage) if masked else coverage.passages
        view["coverage"] = [structs.asdict(passage) for passage in passages]
        view["instructions"] = summary.instruction_states(coverage)
    if reference := suite.reference:
        before, now = reference.version, suite.version
        view["against"] = reference.source
        view["accepted"] = [(loss.case, changes.loss_text(loss)) for loss in reference.accepted]
        view["changelog"] = new_changelog(before, now) if before.prompts else []
        view["diff"] = version_diff(*map(masked_version, (before, now)) if masked else (before, now))
    if variant and (found := suite.comparison):
        view["comparison"] = {
            "letter": variant.letter,
            "label": variant.label,
            "short": variant.short,
            "finding": found.finding,
            "difference": summary.difference_text(found),
            "unjudged": summary.unjudged_text(unjudged_cases(suite), len(suite.cases)),
            "cost": "cost unknown" if found.usd is None else dollars(found.usd),
            "time": _time(found.seconds),
        }
    return view


def _time(seconds: float | None) -> str:
    return "time unknown" if seconds is None else summary.duration(seconds)


def _confusion(suite: SuiteResult, found: Confusion) -> dict[str, Any]:
    return {
        "check": found.check,
        "accuracy": " ".join(found.accuracy),
        "macro_f1": summary.macro_f1(suite, found.scores),
        "scores": [summary.LABEL_COLUMNS, *summary.label_rows(found.scores)],
        "rows": found.rows,
        "columns": found.columns,
        "unclear": NO_LABEL,
        "counts": [(*pair, count) for pair, count in found.counts.most_common()],
    }


def _point(point: Point) -> dict[str, Any]:
    rate, cost, time = summary.point_rate_text(point), dollars(point.usd), _time(point.seconds)
    least, most = point.rates or (None, None)
    return structs.asdict(point) | {
        "commit": summary.commit_text(point.commit, point.is_edited),
        "pass_rate": least,
        "most": most,
        "unjudged": summary.unjudged_text(point.unjudged, point.cases),
        "texts": {"pass_rate": rate, "usd": cost, "seconds": time},
    }


def _draft(draft: Draft) -> dict[str, Any]:
    def view(each: Proposal) -> dict[str, str]:
        without = f", and {each.without_it} without it" if each.without_it.trials else ""
        facts = " · ".join(filter(None, [f"passed {each.with_it}{without}", each.reason]))
        return {"title": each.title, "id": each.case, "input": each.input, "facts": facts}

    return {"kept": list(map(view, draft.kept)), "failing": list(map(view, draft.failing))}


def _blame(blame: Blame) -> dict[str, Any]:
    edits = [(edit.place, "\n".join(edit.removed), "\n".join(edit.added)) for edit in blame.guilty]
    evidence = summary.blame_evidence(blame) if edits else ""
    return {"summary": blame.summary, "edits": edits, "evidence": evidence}
