"""Headless Chromium for tests. Import both fixtures: `from tests.browser import browser, page  # noqa: F401`.

Playwright's sync face keeps an event loop running, so a module that uses these cannot hold async tests too.
"""

import pytest

from tests import needs


@pytest.fixture(scope="module")
def browser():
    executable = needs.program("chromium")
    needs.package("playwright")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def page(browser):
    """A page that fails its test on a script error, a console error (a CSP violation is one) or a dialog.

    `page.problems` holds those, for a test that expects some. `page.requested` holds every URL that it asked for.
    """
    page = browser.new_page(viewport={"width": 1440, "height": 1000})
    page.problems, page.requested = [], []
    page.on("pageerror", lambda error: page.problems.append(str(error)))
    page.on("console", lambda message: page.problems.append(message.text) if message.type == "error" else None)
    page.on("dialog", lambda dialog: (page.problems.append(f"dialog: {dialog.message}"), dialog.dismiss()))
    page.on("request", lambda request: page.requested.append(request.url))
    yield page
    page.close()
    assert page.problems == []
