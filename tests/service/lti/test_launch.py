"""The login, the checks of a launch, and who may frame what."""

import time
from contextlib import closing

import jwt
import pytest

from tests.service.lti.platforms import CLAIM, INSTRUCTOR, ROLES, Lms, on, signed, unverified
from tests.service.lti.support import BASE, explanation, framers, page_values, query_of
from tests.service.support import accepted, bearer, exam, on_both_databases


def test_without_the_option_no_route_exists(serve):
    service = serve(exam(1, 1, 1))
    for path in ("login", "launch", "keys", "register", "trial/take"):
        assert service.get(f"/lti/{path}").status_code == 404
    assert service.get("/v1/lti/grades").status_code == 404


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_login_goes_to_the_registered_url_with_its_hints_unchanged(start, lms, method):
    tool = start(entries=[lms.settings(auth_url=f"{lms.url}/auth?tenant=4")])
    sent = query_of(lms.login_url("a b&ü")) | {"target_link_uri": f"{lms.url}/elsewhere"}
    response = tool.browse(method, "/lti/login", **{"params" if method == "GET" else "data": sent})
    assert response.headers["location"].startswith(f"{lms.url}/auth?")
    query = query_of(response.headers["location"])
    assert len({query.pop("state"), query.pop("nonce")}) == 2
    assert query == {
        "tenant": "4",
        "scope": "openid",
        "response_type": "id_token",
        "response_mode": "form_post",
        "prompt": "none",
        "client_id": "client",
        "redirect_uri": f"{BASE}/lti/launch",
        "login_hint": "a b&ü",
        "lti_message_hint": sent["lti_message_hint"],
    }
    assert "HttpOnly; Secure; SameSite=None" in response.headers["set-cookie"]


def test_each_wrong_claim_is_refused_with_a_page_that_says_what_to_do(tool, lms):
    now = int(time.time())
    cases = [
        ({"iss": f"{lms.issuer}/"}, "another issuer"),
        ({"aud": "other"}, "audience"),
        ({"aud": ["other"]}, "audience"),
        ({"aud": ["client", "other"], "azp": "other"}, "authorized party"),
        ({"aud": ["client", "other"], "azp": None}, "authorized party"),
        ({"nonce": "old"}, "nonce"),
        ({"nonce": None}, "nonce"),
        ({"exp": now - 120}, "expired"),
        ({"exp": None}, "expired"),
        ({"iat": now + 600}, "clock"),
        ({"iat": None}, "time of issue"),
        ({f"{CLAIM}deployment_id": "2"}, "deployment, 2, is not registered"),
        ({f"{CLAIM}deployment_id": None}, "deployment_id"),
        ({f"{CLAIM}version": "1.1"}, "version"),
        ({f"{CLAIM}message_type": "LtiStartProctoring"}, "message_type"),
        ({f"{CLAIM}target_link_uri": f"{BASE}1/lti/launch"}, "target"),
        ({f"{CLAIM}resource_link": None}, "resource_link"),
        ({f"{CLAIM}resource_link": {"title": "no id"}}, "resource_link"),
        ({f"{CLAIM}roles": "Learner"}, "roles"),
        ({"sub": "a\0b"}, "sub"),
    ]
    for claims, cause in cases:
        page = tool.launch(claims=claims)
        text = explanation(page, 400)
        assert cause in text, claims
        assert "open the activity again" in text
        assert framers(page) == lms.url
    assert "Guests" in explanation(tool.launch(claims={"sub": None}), 403)
    assert tool.listed() == []


def test_what_the_standard_allows_is_accepted(tool):
    allowed = [
        {"aud": ["client"], "azp": None},
        {"aud": ["client", "other"], "azp": "client"},
        {"exp": int(time.time()) - 5, "iat": int(time.time()) + 20},
        {f"{CLAIM}custom": [], "name": "Ana\0\n  Lima " + "x" * 300, "padding": "x" * 20000},
        {f"{CLAIM}roles": ["Learner"], f"{CLAIM}target_link_uri": BASE},
    ]
    for user, claims in enumerate(allowed):
        assert tool.launch(f"u{user}", claims).status_code == 303, claims
    assert len(tool.listed(search="Ana Lima")) == 1


def test_only_the_platforms_rs256_signature_is_taken(tool):
    form = tool.login()
    claims = unverified(form["id_token"])
    forged = [
        signed(claims, "other", named="usual"),
        signed(claims, "other"),
        jwt.encode(claims, None, "none"),
        jwt.encode(claims, "a secret that is long enough for HS256", "HS256"),
        *("", "a.b.c", "W10.e30.e30", "ü.ü.ü"),
    ]
    for token in forged:
        page = tool.submit_form("launch", state=form["state"], id_token=token)
        assert "signature" in explanation(page, 400)


@on_both_databases
def test_a_launch_works_once_across_workers(start, lms):
    first, second = start(), start()
    form, other = first.login(), first.login()
    second.cookies.update(first.cookies)
    crossed = second.submit_form("launch", state=other["state"], id_token=form["id_token"])
    assert "nonce" in explanation(crossed, 400)
    assert second.submit_form("launch", **form).status_code == 303
    replayed = first.submit_form("launch", **form)
    assert "used already" in explanation(replayed, 400)
    assert framers(replayed) == lms.url
    assert "used already" in explanation(first.submit_form("launch", state="\0-\0"), 400)
    first.now += 601
    assert "expired" in explanation(first.submit_form("launch", **other), 400)


@on("moodle", "canvas")
def test_a_launch_cannot_be_finished_in_another_browser(tool):
    form = tool.login()
    tool.cookies.clear()
    page = tool.submit_form("launch", **form)
    if page.is_success:  # It asks the platform's storage, and does not give the proof away.
        assert page_values(page).keys() == {"frame", "origin", "key", "state", "id_token"}
        page = tool.post("/lti/launch", data=form, headers=bearer("a guess"))
    assert "new window" in explanation(page, 400)
    assert tool.listed() == []


def test_a_platforms_refusal_is_shown_as_text(tool):
    state = tool.login()["state"]
    page = tool.submit_form("launch", state=state, error="denied", error_description="<b>no</b>")
    assert "denied <b>no</b>" in explanation(page, 400)
    assert "<b>" not in page.text


def test_a_new_key_is_fetched_but_not_for_every_stranger(tool, lms):
    tool.learner("1"), tool.learner("2")
    assert lms.calls == ["/keys"]
    lms.key = "other"
    tool.learner("3")
    form = tool.login()
    stranger = form | {"id_token": signed(unverified(form["id_token"]))}
    for _ in range(6):
        assert tool.submit_form("launch", **stranger).status_code == 400
    assert lms.calls == ["/keys"] * 3


def test_keys_that_cannot_be_read_are_explained_and_no_redirect_is_followed(tool, lms):
    lms.troubles["keys"] = [(302, "", {"Location": f"{lms.url}/moved"}), (200, {"keys": 3})]
    for _ in range(2):
        assert "keys could not be read" in explanation(tool.launch(), 502)
    assert tool.launch().status_code == 303
    assert set(lms.calls) == {"/keys"}


def test_people_of_different_platforms_and_deployments_never_collide(start, lms):
    with closing(Lms("another school")) as other:
        other.issuer = lms.issuer  # As for every hosted Canvas.
        tool = start(entries=[lms.settings(deployment_ids=["1", "2"]), other.settings()])
        tool.connect(other)
        tool.learner(name="Ana").take(1, 1, 1)
        assert tool.learner(lms=other).look()["state"] == "waiting"
        assert tool.learner(claims={f"{CLAIM}deployment_id": "2"}).look()["state"] == "waiting"
        assert len({session["examinee"] for session in tool.listed()}) == 3
        assert "Ana" not in tool.launch("9", lms=other, roles=[INSTRUCTOR]).text
        lms.omitted_at_login = ["client_id"]
        assert "register" in explanation(tool.browse("GET", lms.login_url()), 404)


def test_only_course_roles_count(tool):
    outsider = [f"{ROLES}institution/person#Instructor", f"{ROLES}membership#Mentor"]
    assert "Ask to be enrolled" in explanation(tool.launch(roles=outsider), 403)
    tool.learner(name="Ana", roles=[*outsider, f"{ROLES}membership#Learner"])
    assistant = [f"{ROLES}membership/Instructor#TeachingAssistant"]
    assert "Ana" in tool.launch("8", roles=assistant).text
    author = tool.launch("9", roles=[f"{ROLES}membership#ContentDeveloper"])
    assert "Try the test" in author.text
    assert "Ana" not in author.text + tool.press(author, "download").text


@on("canvas")
def test_only_a_launched_page_may_be_framed_and_only_by_its_platform(tool, lms):
    location = tool.launch().headers["location"]
    assert framers(tool.get(location.removeprefix(".."))) == f"{lms.school} {lms.url}"
    for path in ("/take", "/take?launch=0", "/lti/trial/take", "/operator", "/docs", "/lti/login"):
        assert framers(tool.get(path)) == "'none'"
    unknown = tool.get("/lti/login", params={"iss": "https://example.org", "login_hint": "7"})
    assert (unknown.status_code, framers(unknown)) == (404, "*")
    assert not any(tag in unknown.text for tag in ("<form", "<button", "<a "))
    # What is in the address, where a proxy may log it, opens nothing.
    assert tool.submit_form("visit", ticket=query_of(location)["launch"]).status_code == 403
    assert accepted(tool.get("/v1/me"))["lti"]
    assert tool.browse("GET", "/v1/lti/grades").status_code == 401
