"""The browsers that tests share, and the programs that `.ci/browser` installs."""

import os
import shutil

import pytest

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


def chromium(program):
    """No name can be looked up in it. Playwright holds the event loop, so it must not outlive its tests."""
    from playwright.sync_api import sync_playwright

    path, rules = program("chromium"), "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[rules])


browser = pytest.fixture(chromium, scope="module", name="browser")


@pytest.fixture(scope="module")
def firefox(program):
    """Firefox, as Selenium's driver: Playwright needs a build of its own."""
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr")
    options.add_argument("--headless")
    for name, value in _OFFLINE.items():
        options.set_preference(name, value)
    # Given a driver, Selenium neither looks for one nor reports its use.
    with webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"))) as driver:
        driver.implicitly_wait(10)
        yield driver
