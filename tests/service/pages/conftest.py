"""One Chromium and one server for all the browser tests."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import unavailable
from tests.service.pages.support import DESIGNS, PHONE
from tests.service.servers import Server
from tests.service.support import EXAMPLE, Service, exam, written

expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        unavailable("Chromium is absent; put chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="package")
def server(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    named = [f"{name}={written(design, folder / name)}" for name, design in DESIGNS.items()]
    with Service(str(folder / "a.db"), {"corrected": exam(1, 2, 1)}) as miskeyed:
        miskeyed.taker("Ana").take(2, 1, 2)
        miskeyed.taker("Ana").take(1, 1, 2)
    miskeyed.manager.database.close()
    with Server.ogive(f"example={EXAMPLE}", *named, "--database", folder / "a.db") as server:
        yield server


@pytest.fixture
def api(server):
    with server.client() as client:
        yield client


@pytest.fixture
def page(browser, server):
    """A phone's page, which must raise no error and ask nothing of any other host."""
    context, faults = browser.new_context(viewport=PHONE, has_touch=True, base_url=server.url), []
    context.set_default_timeout(60_000)
    page = context.new_page()
    own = (server.url, "data:", "blob:")
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    yield page
    context.close()
    assert faults == []
