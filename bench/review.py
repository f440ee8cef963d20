"""Times labelling by keyboard among 5,000 judged answers, in Chromium: `python bench/review.py`."""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import msgspec
from playwright.sync_api import Browser, sync_playwright

from stillgood.core.run import Run
from stillgood.tools.calibrate.sampling import answers_of

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.project import Project
from support.review import Reviewing, judged_suite, saved_labels
from support.server import ScriptedServer

ANSWERS, PRESSES = 5_000, 100
SECONDS_APART = 0.3
TEXT = "## Order {}\n\n" + "- We have **refunded** the kettle, and a new one leaves us on Monday.\n" * 14
WATCH = """() => {
  window.times = { shown: [], saved: [] };
  addEventListener("keydown", ({ timeStamp }) => {
    const name = (part) => document.querySelector(`${part} h3 .name`)?.textContent;
    const labelled = name(".subject");
    const wait = (list, isDone) => requestAnimationFrame(() =>
      isDone() ? setTimeout(() => list.push(performance.now() - timeStamp)) : wait(list, isDone));
    wait(times.shown, () => ![labelled, undefined].includes(name(".subject")));
    wait(times.saved, () => name("[aria-live]") === labelled);
  }, { capture: true });
}"""


def label_some(browser: Browser, project: Project, title: str) -> None:
    start, web = time.perf_counter(), Reviewing(project)
    page = browser.new_page()
    page.goto(web.address)
    page.locator(".subject h3").wait_for()
    print(f"{title}: from the command to the first answer, {time.perf_counter() - start:.1f} s")
    page.evaluate(WATCH)
    for number in range(PRESSES):
        page.keyboard.press("pf"[number % 2])
        page.wait_for_function("count => times.saved.length > count", arg=number)
        time.sleep(SECONDS_APART)
    for name, times in page.evaluate("times").items():
        slow = statistics.quantiles(times, n=20)[-1]
        print(
            f"  {name}: median {statistics.median(times):.0f} ms, 95% {slow:.0f} ms, most {max(times):.0f} ms"
        )
    page.close()
    web.kill()


def label_nearly_all(project: Project) -> None:
    """With copies of a real label."""
    model = next(iter(saved_labels(project).values()))
    run = msgspec.json.decode(project.read(".stillgood/last-run.json"), type=Run)
    ids = sorted(answers_of(run.suites[0].cases))[2 * PRESSES :]
    project.write(
        "stillgood.labels.jsonl", b"".join(msgspec.json.encode(model | {"id": each}) + b"\n" for each in ids)
    )


def main(project: Project) -> None:
    server = ScriptedServer()
    judged_suite(project, server, {f"order-{number}": TEXT.format(number) for number in range(ANSWERS)})
    server.stop()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        label_some(browser, project, "No labels yet")
        label_nearly_all(project)
        label_some(browser, project, f"{ANSWERS - 2 * PRESSES:,} labels already")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Project(Path(scratch)))
