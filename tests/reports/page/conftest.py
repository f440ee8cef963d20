import pytest
from support import sample_runs
from support.browsers import chromium

from stillgood.reports.files import write_report

browser = pytest.fixture(chromium, scope="package", name="browser")


@pytest.fixture
def visit(browser, tmp_path):
    """Opens r.html, or a report of some suites. No page may log an error or ask for anything."""
    trouble, pages = [], []

    def open_page(*suites, link="", **options):
        path = tmp_path / "r.html"
        if suites:
            write_report(sample_runs.run_of(*suites), path)
        pages.append(page := browser.new_page(**options))
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: trouble.append(message.text))
        page.on(
            "request", lambda request: request.url.startswith(path.as_uri()) or trouble.append(request.url)
        )
        page.goto(path.as_uri() + link)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not trouble


@pytest.fixture
def reported(project, visit):
    """Runs a command, and opens its page. `page.said` is what the terminal and the Markdown report say."""

    def run(*arguments, env=None, **options):
        result = project.cli(*arguments, "--report", "r.html", "--report", "r.md", env=env)
        assert result.code != 2, result.text
        page = visit(**options)
        page.said = result.text, project.read("r.md")
        return page

    return run
