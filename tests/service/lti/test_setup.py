"""The settings file, Deep Linking, dynamic registration and the signing key."""

from contextlib import closing

import pytest
import tomli_w

import ogive
from ogive.service.lti.platforms import Platform, read_platforms
from tests.service.lti.platforms import CLAIM, INSTRUCTOR, SPEC, TOOL, Lms, unverified
from tests.service.lti.support import (
    BASE,
    canvas_on_sqlite_and_moodle_on_postgresql,
    explanation,
    field_of,
    framers,
    query_of,
)
from tests.service.support import (
    accepted,
    adaptive,
    exam,
    likert,
    on_both_databases,
    refusal,
    written,
)
from tests.support import status_of

#: These are only read, and never called.
ENTRY = {
    "issuer": "https://lms.example.org",
    "client_id": 17,
    "deployment_ids": 1,
    **{f"{name}_url": f"https://LMS.example.org:443/{name}" for name in ("auth", "token", "keys")},
}


def test_the_file_takes_numbers_for_ids_and_may_be_empty(tmp_path):
    (file := tmp_path / "lti.toml").write_text("")
    assert read_platforms(file) == []
    entry = ENTRY | {"origins": "https://school.example.org/courses/"}
    file.write_text(tomli_w.dumps({"platform": [entry]}), encoding="utf-8-sig")
    [platform] = read_platforms(file)
    assert (platform.client_id, platform.deployment_ids) == ("17", ("1",))
    assert platform.all_origins == ["https://school.example.org", "https://lms.example.org"]


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ([ENTRY | {"keys_url": "http://lms.example.org/keys"}], "keys_url.*https://HOST"),
        ([ENTRY | {"auth_url": "http://localhost.example.org"}], "auth_url.*https://HOST"),
        ([ENTRY | {"origins": ["https://a.example; script-src *"]}], "origins.*https://HOST"),
        ([ENTRY | {"origins": ["https://*.example.org"]}], "origins.*https://HOST"),
        ([ENTRY | {"key_url": ""} | {"keys_url": "https://a.example"}], "key_url is not a set"),
        ([ENTRY | {"deployment_ids": []}], "deployment_ids is empty"),
        ([ENTRY, ENTRY], "platform 2.*same issuer"),
        (ENTRY, r"\[\[platform\]\]"),
    ],
)
def test_a_fault_in_the_file_is_named(tmp_path, tables, cause):
    (file := tmp_path / "lti.toml").write_text(tomli_w.dumps({"platform": tables}))
    with pytest.raises(ogive.InputError, match=f"lti.toml.*{cause}"):
        read_platforms(file)


def test_a_teacher_picks_a_design_and_learners_get_it(start, lms):
    tool = start(test=exam(1, 1, 1), survey=likert(), pageless=adaptive())
    assert "Only a teacher" in explanation(tool.launch(picks=True), 403)
    picker = tool.launch(picks=True, roles=[INSTRUCTOR])
    assert ("(survey)" in picker.text, "pageless" in picker.text) == (True, False)
    page = tool.press(picker, "", "choice", design="survey", title="Sleep", attempts="2")
    assert f'action="{lms.url}/return?course=3"' in page.text
    token = field_of(page, "JWT")
    [item] = lms.configuration().validate_deeplinking_resp({"JWT": token})
    assert (item["title"], item["lineItem"]) == ("Sleep", {"scoreMaximum": 100})
    names = ("iss", "aud", f"{CLAIM}deployment_id", f"{SPEC}lti-dl/claim/data")
    assert [unverified(token)[name] for name in names] == ["client", lms.issuer, "1", "opaque"]
    assert tool.learner(custom=item["custom"]).start()["question"]["text"] == "I sleep well."
    cancelled = field_of(tool.press(picker, "cancel", "choice"), "JWT")
    assert lms.configuration().validate_deeplinking_resp({"JWT": cancelled}) == []
    assert tool.press(picker, "", "choice", design="pageless").status_code == 422


def invite(tool, origin):
    made = accepted(tool.post("/v1/lti/invitations", json={"origins": [origin]}), 201)
    return query_of(made["url"])["invitation"]


def register(tool, lms, invitation):
    query = {"openid_configuration": f"{lms.url}/configuration", "registration_token": "once"}
    return tool.browse("GET", "/lti/register", params=query | {"invitation": invitation})


@canvas_on_sqlite_and_moodle_on_postgresql
def test_a_platform_registers_once_from_a_link_and_can_then_launch(start, lms):
    tool = start(entries=[])
    assert "Ask for a new one" in explanation(register(tool, lms, "made up"), 403)
    assert lms.calls == []
    invitation = invite(tool, lms.school)
    assert "Paste this link" in explanation(tool.get(f"/lti/register?invitation={invitation}"), 400)
    lms.troubles["register"] = [(422, {"errors": ["not now"]})]
    failure = explanation(register(tool, lms, invitation), 502)
    assert "not now" in failure
    assert "same link again" in failure
    page = register(tool, lms, invitation)
    assert ("is registered" in page.text, framers(page)) == (True, lms.school)
    again = register(tool, lms, invitation)
    assert (again.status_code, framers(again)) == (403, lms.school)
    [described] = lms.registrations
    assert described["redirect_uris"] == [described[TOOL]["target_link_uri"]]
    assert described["jwks_uri"] == f"{BASE}/lti/keys"

    tool, second = start(entries=[]), {f"{CLAIM}deployment_id": "2"}
    tool.learner().take(1, 1, 2)
    assert tool.deliver() == len(lms.scores) == 1
    assert "deployment, 2" in explanation(tool.launch(claims=second), 400)
    [platform] = accepted(tool.get("/v1/lti/platforms"))
    path = f"/v1/lti/platforms/{platform['id']}"
    accepted(tool.patch(path, json={"deployment_ids": ["1", "2"]}))
    assert tool.launch(claims=second).status_code == 303
    assert tool.delete(path).status_code == 204
    assert tool.browse("GET", lms.login_url()).status_code == 404


def test_a_newcomer_cannot_take_a_registered_platforms_place(tool, lms):
    assert "is registered" in explanation(register(tool, lms, invite(tool, lms.url)), 409)
    with closing(Lms()) as newcomer:
        newcomer.issuer = lms.issuer
        page = register(tool, newcomer, invite(tool, lms.url))
        assert "another site as its issuer" in explanation(page, 403)
    path = f"/v1/lti/platforms/{Platform(**lms.settings()).id}"
    assert "in the file" in refusal(tool.delete(path), 422)


def test_a_link_expires_and_one_for_a_remote_platform_reaches_no_loopback(start, lms):
    tool = start(entries=[])
    assert "https" in refusal(tool.post("/v1/lti/invitations", json={"origins": ["x"]}), 422)
    assert register(tool, lms, invite(tool, ENTRY["issuer"])).status_code == 422
    invitation = invite(tool, lms.url)
    tool.now += 7 * 24 * 3600
    late = register(tool, lms, invitation)
    assert (late.status_code, framers(late)) == (403, lms.url)
    assert lms.calls == []


@on_both_databases
def test_the_key_is_made_once_and_can_be_rotated(start, lms):
    def published():
        return accepted(other.browse("GET", "/lti/keys"))["keys"]

    tool, other = start(), start()
    [first] = published()
    assert first.keys() == {"kty", "n", "e", "kid", "alg", "use"}
    assert accepted(tool.get("/lti/keys"))["keys"] == [first]
    for _ in range(2):
        accepted(tool.post("/v1/lti/keys", json={}, headers={"Idempotency-Key": "once"}), 201)
    new, old = published()
    assert old == first != new
    other.learner().take(1, 1, 2)
    lms.tool_keys = lambda: {"keys": [new]}
    assert other.deliver() == len(lms.scores) == 1
    other.now += 25 * 3600
    assert published() == [new]
    accepted(tool.post("/v1/lti/keys", json={"keep_old": False}), 201)
    assert len(last := accepted(tool.get("/lti/keys"))["keys"]) == 1
    assert last != [new]


def test_the_routes_are_described_with_examples(tool):
    described = accepted(tool.get("/openapi.json"))
    assert {"/v1/lti/grades", "/v1/lti/invitations"} <= described["paths"].keys()
    [origins] = described["components"]["schemas"]["NewInvitation"]["properties"].values()
    accepted(tool.post("/v1/lti/invitations", json={"origins": origins["examples"][0]}), 201)


def test_the_server_does_not_start_as_a_tool_without_https(tmp_path, capsys):
    (file := tmp_path / "lti.toml").write_text("")
    options = ["--lti", str(file), "--port", "0", "--public-url", "http://tests.example.org"]
    assert status_of("serve", str(written(likert(), tmp_path)), *options) != 0
    assert "--lti needs --public-url https" in capsys.readouterr().err
