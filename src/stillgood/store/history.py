"""Results over time. No input, prompt or answer is kept here."""

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
from msgspec import Struct

from stillgood.core.run import Point, Run, Status, SuiteResult, averages_of, mean, unjudged_cases
from stillgood.store.database import Database
from stillgood.store.environment import in_ci
from stillgood.text.privacy import hide_data, keys, mask_known
from stillgood.text.strings import fingerprint

_MIGRATIONS = [
    [
        """CREATE TABLE runs (
            suite TEXT NOT NULL,
            started TEXT NOT NULL,
            point BLOB NOT NULL,
            roster TEXT NOT NULL,
            details BLOB NOT NULL,
            UNIQUE (suite, started)
        )""",
        # A suite's case ids seldom change, so each list of them is kept once.
        "CREATE TABLE rosters (fingerprint TEXT NOT NULL UNIQUE, ids BLOB NOT NULL)",
    ],
    # For each request and its checks, the keys of those that failed in each of its latest samples.
    ["CREATE TABLE samples (key TEXT PRIMARY KEY, saved TEXT NOT NULL, failures BLOB NOT NULL)"],
]
_TREND_RUNS = 100


class Trouble(Struct, array_like=True, gc=False):
    """A case that did not simply pass."""

    status: Status
    passes: int
    trials: int
    replayed: bool


class Details(Struct):
    setting: str
    """A fingerprint of what was tested and by which checks. Within one, a changed result is noise."""
    troubles: dict[str, Trouble]


class Record(Struct):
    point: Point
    details: Details
    ids: frozenset[str]


class History:
    def __init__(self, state: Path, note: Callable[[str], None]) -> None:
        self._database = Database(state / "history.sqlite", _MIGRATIONS, note)

    def add(self, run: Run) -> None:
        """Adding a run again changes nothing."""
        kept = mask_known if in_ci() else keys.hide
        for suite in run.suites:
            ids = [kept(case.id) for case in suite.cases]
            roster, encode = fingerprint(ids), msgspec.json.encode
            point, details = hide_data(_point(run, suite)), _details(run, suite)
            details.troubles = {kept(name): trouble for name, trouble in details.troubles.items()}
            self._database.execute("INSERT OR IGNORE INTO rosters VALUES (?, ?)", (roster, encode(ids)))
            self._database.execute(
                "INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?)",
                (suite.name, run.started, encode(point), roster, encode(details)),
            )

    def samples(self, keys: Iterable[str]) -> dict[str, list[list[str]]]:
        query = "SELECT failures FROM samples WHERE key = ?"
        return {
            key: msgspec.json.decode(row[0]) for key in keys for row in self._database.execute(query, [key])
        }

    def add_samples(self, new: dict[str, list[list[str]]], most: int) -> None:
        """Only the latest `most` of each key are kept."""
        old, saved = self.samples(new), _stamp(0)
        rows = [(key, saved, msgspec.json.encode([*old.get(key, []), *new[key]][-most:])) for key in new]
        self._database.commit("REPLACE INTO samples VALUES (?, ?, ?)", rows)

    def suites(self) -> list[str]:
        return [name for (name,) in self._database.execute("SELECT DISTINCT suite FROM runs ORDER BY suite")]

    def points(self, suite: str) -> list[Point]:
        """The latest runs, oldest first."""
        query = "SELECT point FROM runs WHERE suite = ? ORDER BY started DESC LIMIT ?"
        rows = self._database.execute(query, (suite, _TREND_RUNS))
        return [msgspec.json.decode(point, type=Point) for (point,) in reversed(rows)]

    def records(self, suite: str) -> Iterator[Record]:
        """Every run, oldest first."""
        rosters: dict[str, frozenset[str]] = {}
        query = "SELECT point, details, roster FROM runs WHERE suite = ? ORDER BY started"
        for point, details, roster in self._database.execute(query, (suite,)):
            if roster not in rosters:
                rows = self._database.execute("SELECT ids FROM rosters WHERE fingerprint = ?", (roster,))
                rosters[roster] = msgspec.json.decode(rows[0][0] if rows else "[]", type=frozenset[str])
            yield Record(
                msgspec.json.decode(point, type=Point),
                msgspec.json.decode(details, type=Details),
                rosters[roster],
            )

    def prune(self, days: float) -> int:
        """Remove the runs older than `days`, and return how many there were."""
        limit = _stamp(days)
        self._database.remove("samples", "saved < ?", (limit,))
        removed = self._database.remove("runs", "started < ?", (limit,))
        self._database.remove("rosters", "fingerprint NOT IN (SELECT roster FROM runs)")
        return removed

    def close(self) -> None:
        self._database.close()


def _stamp(days_ago: float) -> str:
    return (datetime.now(UTC) - timedelta(days=days_ago)).isoformat(timespec="milliseconds")


def _point(run: Run, suite: SuiteResult) -> Point:
    means = averages_of(sample for case in suite.cases for sample in case.samples)
    prompt = fingerprint(list(suite.version.prompts.values()))[:7] if suite.version.prompts else ""
    unjudged = unjudged_cases(suite)
    return Point(
        run.started,
        run.commit,
        prompt,
        suite.version.tested,
        suite.verdict,
        _rate_with_errors(suite) if unjudged and suite.pass_rate else suite.pass_rate,
        means.usd,
        means.seconds,
        run.partial,
        bool(run.edits),
        len(suite.cases),
        unjudged,
    )


def _rate_with_errors(suite: SuiteResult) -> float | None:
    """The pass rate, an error being no pass. That of an older report leaves errors out."""
    scheduled = ([one.outcome == "pass" for one in case.samples if not one.follow_up] for case in suite.cases)
    return mean([sum(passed) / (len(passed) or 1) for passed in scheduled])


def _details(run: Run, suite: SuiteResult) -> Details:
    keys = {verdict.key for case in suite.cases for sample in case.samples[:1] for verdict in sample.checks}
    # Without a prompt, the code or the recordings are what is tested, and only git names those.
    setting = fingerprint(suite.version.prompts or run.commit + run.edits, suite.version.model, sorted(keys))
    troubles = {
        case.id: Trouble(case.status, case.tally.passes, case.tally.trials, case.replayed)
        for case in suite.cases
        if case.status != "pass"
    }
    return Details(setting, troubles)
