import pytest

from surveys import program


@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    with sync_api.sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
        yield playwright.chromium.launch(executable_path=program("chromium"), args=flags, timeout=120_000)


@pytest.fixture
def tab(browser):
    """A script's error fails the test. Nothing beyond loopback is reached: `tab.outside` lists what was asked for."""
    page, errors = browser.new_page(), []
    page.set_default_timeout(60_000)
    page.outside = []
    page.on("pageerror", lambda error: errors.append(error))
    page.route(
        lambda url: url.startswith("http") and not url.startswith("http://127.0.0.1:"),
        lambda route: (page.outside.append(route.request.url), route.abort()),
    )
    yield page
    page.close()
    assert not errors
