"""Times each report of 10,000 cases, and the page in Chromium: `python bench/reports.py`."""

import os
import shutil
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from stillgood.core.run import Deferred, Run
from stillgood.reports.files import write_report

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.sample_runs import run_of, ticket, triage

CASES = 10_000
FORMATS = (".json", ".md", ".xml", ".csv", ".html")
SEARCHES = ("o", "order 99", "nowhere", "bug team", "")
TIME_A_SEARCH = """async text => {
  const box = document.querySelector("input"), start = performance.now();
  box.value = text;
  box.dispatchEvent(new Event("input"));
  await new Promise(painted => requestAnimationFrame(() => setTimeout(painted)));
  return performance.now() - start;
}"""


def failing(one_in: int, cases: int = CASES) -> Run:
    suite = triage()
    suite.cases = [ticket(number, "pass" if number % one_in else "fail") for number in range(cases)]
    return run_of(suite)


def long_answers() -> Run:
    run = failing(10, 5_000)
    for case in run.suites[0].cases:
        case.samples[0].answer = Deferred(partial(str.__mul__, f"{case.id:<20}", 5_000))
    return run


def seconds_to_write(run: Run, path: Path) -> float:
    start = time.process_time()
    write_report(run, path)
    return time.process_time() - start


def visit(browser: Browser, path: Path) -> list[float]:
    """Seconds to open the page, and for the slowest search: each by the clock, then on the page's thread."""
    page = browser.new_page()
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def cpu() -> float:
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    start = time.perf_counter()
    page.goto(path.as_uri())
    page.evaluate("new Promise(painted => requestAnimationFrame(() => setTimeout(painted)))")
    opening, searches = [time.perf_counter() - start, cpu()], []
    for text in SEARCHES:
        before = cpu()
        searches.append((page.evaluate(TIME_A_SEARCH, text) / 1000, cpu() - before))
    page.close()
    return [*opening, *map(max, zip(*searches, strict=True))]


def browse(path: Path) -> list[float]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )
        return list(map(min, zip(*(visit(browser, path) for _ in range(3)), strict=True)))


def main(folder: Path) -> int:
    os.environ["CI"] = "true"  # So that the page is masked too, which is the slower way.
    missed = False
    for name, run in (("a tenth fail", failing(10)), ("all fail", failing(1))):
        print(f"{CASES:,} cases, {name} (CPU time, best of 3)")
        for path in (folder / f"report{suffix}" for suffix in FORMATS):
            seconds = min(seconds_to_write(run, path) for _ in range(3))
            print(f"  {path.suffix:6}{seconds:6.2f} s {path.stat().st_size / 1e6:7.2f} MB")
            missed |= seconds >= 1
        opened, opening_cpu, searched, search_cpu = browse(folder / "report.html")
        print(f"  the page opens in {opened:.2f} s by the clock ({opening_cpu:.2f} s of CPU)")
        print(f"  and filters in {searched * 1000:.0f} ms by the clock ({search_cpu * 1000:.0f} ms of CPU)")
        missed |= opened >= 2 or searched >= 0.1

    print("5,000 answers of 100 KB, on disk (peak memory)")
    run = long_answers()
    for path in (folder / f"report{suffix}" for suffix in FORMATS[1:]):
        tracemalloc.start()
        write_report(run, path)
        print(f"  {path.suffix:6}{tracemalloc.get_traced_memory()[1] / 1e6:6.0f} MB")
        tracemalloc.stop()
    print("A target was missed." if missed else "All targets were met.")
    return missed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
