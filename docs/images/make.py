"""Makes the pictures, with a real regression on the embedded model: `python docs/images/make.py`."""

import fcntl
import html
import json
import os
import pty
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import termios
from contextlib import suppress
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from support.project import Project
from support.review import Reviewing
from support.server import ScriptedServer

HERE = Path(__file__).parent
STILLGOOD = (sys.executable, "-m", "stillgood")
COMMAND = ("run", "--against", "main")
COLUMNS = 100
STYLES = {
    "1": "font-weight: bold",
    "2": "color: #8d97a6",
    "31": "color: #ff8582",
    "32": "color: #52c97f",
    "33": "color: #e8b54a",
    "36": "color: #7fb0ff",
    "1;7;31": "font-weight: bold; background: #ff8582; color: #11151b",
}
WINDOW = (
    f"width: {COLUMNS}ch; margin: 0; padding: 22px 26px; border-radius: 10px; background: #11151b; "
    "color: #e6e9ee; font: 14px/1.35 'DejaVu Sans Mono', monospace"
)
HELPS = {"reason": "It is polite and gives a next step.", "verdict": "pass"}
REFUSES = {"reason": "It offers no way forward.", "verdict": "fail"}
STEPS = "I am sorry about that. Here is what happens next:\n\n1. {}\n2. {}\n\nThere is **nothing to pay**."
TICKETS = (
    ("late-return", "I missed the return window by a day.", "Please read our returns policy.", "f"),
    ("gift", "Can you wrap it as a gift?", "Gladly. Tick *Gift* at the checkout.", "p"),
    ("no-invoice", "Where is my invoice?", "Thank you for your feedback!", "f"),
    ("warranty", "How long is the warranty?", "Two years from delivery.", "p"),
    ("charged-twice", "I was charged twice.", "We have refunded the second charge.", "p"),
    (
        "kettle",
        "My kettle arrived with a cracked lid. What can I do?",
        STEPS.format("We send a new kettle **tomorrow**.", "You keep or recycle the old one."),
        "p",
    ),
)


def break_the_example(folder: Path) -> None:
    git = ("git", "-c", "user.name=Example", "-c", "user.email=example@example.com")
    for command in (
        (*STILLGOOD, "init"),
        (*git, "init", "-b", "main"),
        (*git, "add", "."),
        (*git, "commit", "-m", "Start"),
    ):
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    prompt = folder / "triage.prompt.yaml"
    prompt.write_text(prompt.read_text().replace("{{ ticket }}", "{{ ticket }} Please fix this."))


def run_in_terminal(folder: Path) -> str:
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, COLUMNS, 0, 0))
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""}
    process = subprocess.Popen([*STILLGOOD, *COMMAND], cwd=folder, stdout=theirs, env=environment)
    os.close(theirs)
    printed = b""
    with suppress(OSError):  # Linux ends a terminal's output with an error.
        while chunk := os.read(ours, 4096):
            printed += chunk
    if process.wait() != 1:
        sys.exit("The edit caused no regression on this machine.")
    return printed.decode().replace("\r\x1b[K", "").replace("\r", "")


def as_html(printed: str) -> str:
    text = re.sub(
        r"\x1b\[([\d;]+)m(.*?)\x1b\[0m",
        lambda found: f'<span style="{STYLES[found[1]]}">{found[2]}</span>',
        html.escape(printed.rstrip()),
    )
    return f'<pre style="{WINDOW}">$ stillgood {" ".join(COMMAND)}\n{text}</pre>'


def draw_review(browser: Browser, project: Project) -> None:
    """The judge is scripted, and fails an answer that mentions the policy."""
    server = ScriptedServer()
    server.script = lambda request: json.dumps(REFUSES if "policy" in request.prompt else HELPS)
    cases = [{"id": name, "vars": {"ticket": ticket, "reply": reply}} for name, ticket, reply, _ in TICKETS]
    judge = {"judge": "It helps the customer.", "name": "helpful"}
    project.suite(output="{{ reply }}", judge_model=server.model, cases=cases, checks=[judge])
    project.run()
    server.stop()
    web, grades = Reviewing(project), {name: key for name, _, _, key in TICKETS}
    page = browser.new_page(viewport={"width": 1100, "height": 560}, device_scale_factor=1.25)
    page.goto(web.address)
    for _ in TICKETS[1:]:
        page.keyboard.press(grades[page.locator(".subject .name").inner_text()])
        page.wait_for_timeout(500)
    page.screenshot(path=HERE / "review.png")
    web.kill()


def main(folder: Path) -> None:
    break_the_example(folder)
    printed = run_in_terminal(folder)
    subprocess.run([*STILLGOOD, "view", "--no-open", "-o", "report.html"], cwd=folder, check=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1000, "height": 1400}, device_scale_factor=1.25)
        page.set_content(as_html(printed))
        page.locator("pre").screenshot(path=HERE / "terminal.png", omit_background=True)
        page.goto((folder / "report.html").as_uri())
        bottom = page.locator(".case").nth(1).evaluate("row => row.getBoundingClientRect().bottom")
        page.screenshot(path=HERE / "report.png", clip={"x": 0, "y": 0, "width": 1000, "height": bottom})
        draw_review(browser, Project(folder / "support"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
