from collections.abc import Iterator

import pytest
from selenium.webdriver import Chrome

from dashboard.page import Page
from harness import StartCluster
from harness.browser import start_browser


@pytest.fixture(scope="module")
def browser() -> Iterator[Chrome]:
    with start_browser() as started:
        yield started


@pytest.fixture
def page(browser: Chrome, start_cluster: StartCluster) -> Iterator[Page]:
    """It leaves before its cluster stops. An error in a script, or a breach of the CSP, fails the test."""
    page = Page(browser)
    yield page
    never_reloaded = browser.execute_script("return window.neverReloaded")
    page.leave()
    messages = [entry["message"] for entry in browser.get_log("browser")]
    assert not [message for message in messages if not any(part in message for part in page.expected_errors)]
    assert never_reloaded
