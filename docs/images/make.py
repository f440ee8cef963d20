"""Makes the README's pictures from a real regression on the embedded model: `python docs/images/make.py`."""

import fcntl
import html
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

from playwright.sync_api import sync_playwright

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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
