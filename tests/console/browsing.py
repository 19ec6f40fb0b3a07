"""Chromium for tests."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.servers import missing

# Playwright itself turns off background networking, component updates and sync.
FLAGS = ["--disable-gpu", "--disable-quic"]


@contextmanager
def chromium():
    program = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if program is None:
        missing("Chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)
        yield browser
        browser.close()
