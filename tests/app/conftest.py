"""The app in a real browser: a server and a browser for each module, and a fresh tab for each test."""

import pytest
from playwright.sync_api import expect

from tests.app.helpers import browser_page, serve


@pytest.fixture(scope="module")
def url():
    with serve() as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    with browser_page() as tab:
        expect.set_options(timeout=40_000)
        yield tab.context.browser


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        context.set_default_timeout(40_000)
        yield context.new_page()
