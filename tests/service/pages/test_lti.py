"""A real server with two workers, framed by another site in a browser that blocks its cookies."""

import json
import shutil
import time
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest
import tomli_w
from playwright.sync_api import expect

from tests.service.lti.platforms import INSTRUCTOR, Canvas, Lms, Moodle
from tests.service.pages.support import PHONE, check_accessible, choose, press
from tests.service.servers import KEY, Server
from tests.service.support import accepted, exam, written


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lti")
    with closing(Canvas()) as canvas, closing(Moodle()) as moodle:
        file = folder / "lti.toml"
        file.write_text(tomli_w.dumps({"platform": [canvas.settings(), moodle.settings()]}))
        with Server.ogive(written(exam(1, 1, 1), folder), "--lti", file, "--workers", 2) as server:
            canvas.tool_url = moodle.tool_url = server.url
            yield SimpleNamespace(server=server, canvas=canvas, moodle=moodle)


@pytest.fixture(scope="module")
def profiles(browser, tmp_path_factory):
    """Both block third-party cookies. The strict one takes no partitioned cookie either."""
    blocked = {"exceptions": {"cookies": {"127.0.0.1,localhost": {"setting": 2}}}}
    chromium, contexts = shutil.which("chromium") or shutil.which("chromium-browser"), {}
    for name, more in {"usual": {}, "strict": {"content_settings": blocked}}.items():
        (folder := tmp_path_factory.mktemp(name) / "Default").mkdir()
        preferences = {"profile": {"cookie_controls_mode": 1} | more}
        (folder / "Preferences").write_text(json.dumps(preferences))
        launch = browser.browser_type.launch_persistent_context
        contexts[name] = launch(folder.parent, executable_path=chromium)
    yield contexts
    for context in contexts.values():
        context.close()


@pytest.fixture
def tab(request, profiles):
    page, faults = profiles[getattr(request, "param", "usual")].new_page(), []
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: faults.append(error))
    yield page
    page.close()
    assert faults == []


with_no_cookies_in_frames = pytest.mark.parametrize("tab", ["strict"], indirect=True)


def framed(tab, lms, url):
    tab.goto(f"{lms.school}/course?{urlencode({'tool': url})}")
    return tab.frame_locator("[name=tool]")


def answer(page, *options):
    for option in options:
        heading = page.get_by_role("heading", level=2).first.inner_text()
        choose(page, option)
        press(page, "Next")
        expect(page.get_by_role("heading", name=heading)).to_be_hidden()


def wait_for_grade(lms, user):
    deadline = time.monotonic() + 90
    while user not in dict(lms.grades) and time.monotonic() < deadline:
        time.sleep(0.1)
    return [grade for graded, grade in lms.grades if graded == user]


@with_no_cookies_in_frames
def test_in_canvas_the_platforms_storage_stands_in_for_cookies(site, tab):
    tool = framed(tab, site.canvas, site.canvas.login_url("ana"))
    press(tool, "Start")
    answer(tool, "yes")
    tool = framed(tab, site.canvas, site.canvas.login_url("ana"))
    answer(tool, "yes", "no")
    expect(tool.get_by_text("You have finished")).to_be_visible()
    assert wait_for_grade(site.canvas, "ana") == [pytest.approx(56.7, abs=0.1)]


def test_in_moodle_a_partitioned_cookie_gets_through(site, tab):
    tool = framed(tab, site.moodle, site.moodle.login_url("ben"))
    press(tool, "Start")
    blocked = "document.cookie = 'a=1; Secure; SameSite=None'; document.cookie"
    assert tab.frame("tool").evaluate(blocked) == ""
    answer(tool, "yes", "yes", "no")
    assert len(wait_for_grade(site.moodle, "ben")) == 1


@pytest.mark.parametrize("kind", ["moodle", "canvas"])
@with_no_cookies_in_frames
def test_with_neither_it_opens_in_a_new_window(site, tab, kind, monkeypatch):
    monkeypatch.setattr(site.canvas, "is_mobile_app", True)
    lms = getattr(site, kind)
    tool = framed(tab, lms, lms.login_url("cleo"))
    with tab.expect_popup() as opened:
        tool.get_by_role("link", name="new window").click()
    expect(opened.value.get_by_role("button", name="Start")).to_be_visible()
    opened.value.close()


def test_another_site_cannot_frame_a_launch(site, tab):
    with closing(Lms()) as stranger, tab.expect_console_message(lambda m: "ancestors" in m.text):
        framed(tab, stranger, site.moodle.login_url("dan"))


def test_a_teacher_adds_a_test_tries_it_and_reads_results(site, tab):
    canvas, teacher = site.canvas, {"user": "t", "roles": [INSTRUCTOR], "link": "new"}
    press(framed(tab, canvas, canvas.login_url(picks=True, **teacher)), "Add to the course")
    expect(tab.frame_locator("[name=tool]").get_by_text("Added")).to_be_visible()
    assert canvas.items[-1][0]["custom"]["design"] == "design"
    press(framed(tab, canvas, canvas.login_url("eve", link="new", name="Eve")), "Start")
    tool = framed(tab, canvas, canvas.login_url(**teacher))
    with tab.expect_popup() as opened:
        press(tool, "Try the test")
    press(opened.value, "Start")
    answer(opened.value, "yes", "yes", "yes")
    expect(opened.value.get_by_text("You have finished")).to_be_visible()
    opened.value.close()
    tab.set_viewport_size(PHONE)
    for visit in (teacher | {"picks": True}, teacher):
        tab.goto(site.moodle.login_url(**visit), wait_until="commit")
        expect(tab.get_by_role("button").first).to_be_visible()
        tab.wait_for_url("**/lti/launch")
        check_accessible(tab)
    tool = framed(tab, canvas, canvas.login_url(**teacher))
    expect(tool.get_by_role("row")).to_have_count(2)
    expect(tool.get_by_role("cell", name="Eve")).to_be_visible()


def test_the_operator_registers_a_platform_and_resends_a_grade_after_a_crash(site, tab):
    with closing(Moodle("new")) as lms:
        lms.tool_url = site.server.url
        tab.goto(f"{site.server.url}/operator")
        tab.get_by_label("Operator's key").fill(KEY)
        press(tab, "Sign in")
        tab.get_by_role("heading", name="Learning platforms").click()
        tab.get_by_label("The platform's address").fill(lms.url)
        press(tab, "Make a registration link")
        query = {"openid_configuration": f"{lms.url}/configuration", "registration_token": "once"}
        url = f"{tab.locator('#lti-link code').inner_text()}&{urlencode(query)}"
        tab.add_init_script("onmessage = ({ data }) => (document.title = data.subject)")
        framed(tab, lms, url)
        expect(tab).to_have_title("org.imsglobal.lti.close")

        lms.troubles["scores"] = [(400, "not a student")]
        tool = framed(tab, lms, lms.login_url("fay"))
        press(tool, "Start")
        answer(tool, "yes", "yes", "no")
        tab.goto(f"{site.server.url}/operator")
        tab.get_by_role("heading", name="Learning platforms").click()
        expect(tab.get_by_text("not a student")).to_be_visible()
        lms.troubles["scores"] = [(503, "down")] * 100
        press(tab, "Send all again")
        expect(tab.get_by_text("503 down")).to_be_visible()
        site.server.kill()
        lms.troubles.clear()
        site.server.start()
        assert len(wait_for_grade(lms, "fay")) == 1
        with site.server.client() as api:
            assert len(accepted(api.get("/v1/lti/platforms"))) == 3
