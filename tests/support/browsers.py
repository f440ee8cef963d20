"""The browsers that tests share, and the programs that `.ci/browser` installs."""

import os
import shutil

import pytest

in_both_browsers = pytest.mark.parametrize(
    "any_browser", ["browser", "firefox"], ids=["chromium", "firefox"], indirect=True
)

_OFFLINE = {
    "app.normandy.enabled": False,
    "app.update.auto": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "extensions.update.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.unified": False,
}


@pytest.fixture(scope="session")
def program():
    """Finds a program that `.ci/browser` installs."""

    def find(name):
        if path := shutil.which(name):
            return path
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        return stop(f"{name} is not on PATH. `. .ci/browser` installs it.")

    return find


@pytest.fixture(scope="module")
def playwright():
    """For one module only: while it lives, it holds the thread's event loop."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="module")
def browser(playwright, program):
    """Chromium, in which no name can be looked up."""
    rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    return playwright.chromium.launch(executable_path=program("chromium"), args=[rules])


@pytest.fixture(scope="module")
def firefox(playwright, program):
    """The system's own Firefox, driven over WebDriver BiDi."""
    path = program("firefox-esr")
    return playwright.firefox.launch(channel="moz-firefox", executable_path=path, firefox_user_prefs=_OFFLINE)


@pytest.fixture
def any_browser(request):
    """Chromium; or each browser in turn, for a test that is marked `in_both_browsers`."""
    return request.getfixturevalue(getattr(request, "param", "browser"))
