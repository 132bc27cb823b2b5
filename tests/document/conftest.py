"""A headless Chromium. Playwright, of the `dev` extra, drives the one that the system has."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from separatrix.cli import main

PACKAGES = (Path(__file__).parent / "apt-packages.txt").read_text().split()


def find_browser():
    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


@pytest.fixture(scope="module")
def browser():
    """Root on a system with apt installs it. Without one, the tests are skipped, or in CI they fail."""
    if not find_browser() and shutil.which("apt-get") and os.geteuid() == 0:
        for step in (["update"], ["install", "--yes", "--no-install-recommends", *PACKAGES]):
            subprocess.run(
                ["apt-get", "-qq", *step], check=True, env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
            )
    if not find_browser():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "Install Chromium, or set CHROMIUM to its path."
        )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_browser())


@pytest.fixture
def report(browser, tmp_path, monkeypatch):
    """Run a command with --report, in a folder that has the examples, and open the page at a phone's width.

    The page's own security policy is switched off, so that it cannot hide a fault in the escaping.
    """
    shutil.copytree(Path(__file__).parents[2] / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    address, requests = (tmp_path / "report.html").as_uri(), []
    context = browser.new_context(viewport={"width": 360, "height": 700}, bypass_csp=True, offline=True)
    context.on("request", lambda request: requests.append(request.url))

    def report(*arguments):
        assert main([*arguments, "--report", "report.html"]) == 0
        page = context.new_page()
        page.goto(address)
        assert set(requests) == {address}
        assert page.locator("script, iframe, img, object, a[href]").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        return page

    yield report
    context.close()
