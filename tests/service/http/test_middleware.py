"""Who may call what, limits on input, and what is kept out of logs and the database."""

import logging
import re
from pathlib import Path

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from ogive.service.http import messages
from tests.service.servers import KEY
from tests.service.support import (
    Taker,
    accepted,
    bearer,
    on_both_databases,
    refusal,
    three_items,
)


def test_every_route_but_health_needs_its_own_secret(serve):
    service = serve(three_items())
    created, checked = service.create(), 0
    values = {"id": created["id"], "version": created["version"], "table": "results"}
    values |= {"kind": "csv", "name": "test"}
    paths = accepted(service.get("/openapi.json"))["paths"]
    del service.headers["Authorization"]
    for path in paths.keys() - {"/health"}:
        is_takers = path.startswith("/v1/taker")
        body = {"number": 1, "option": 1} if is_takers else {}
        body = {"number": 1} if path == "/v1/taker/module/submit" else body
        secrets = ["wrong", KEY if is_takers else created["token"]]
        for method in paths[path]:
            for headers in ({}, {"Authorization": "Bearer"}, *map(bearer, secrets)):
                reply = service.request(method, path.format(**values), json=body, headers=headers)
                assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
            checked += 1
            service.now += 60  # Or else so many wrong keys would get 429.
    assert checked >= 20
    assert accepted(service.get("/health")) == {"status": "ok"}


def test_a_token_opens_one_session_and_sends_no_scored_response(serve):
    service = serve(three_items())
    one, other = service.taker("one"), service.taker("other")
    other.start()
    one.take(1, 1)
    for extra in ({"id": other.link["id"]}, {"response": 1}):
        body = {"number": 1, "option": 1, **extra}
        refusal(service.post("/v1/taker/answers", json=body, headers=one.headers), 422)
    assert other.look()["question"]["number"] == 1
    assert service.read(other.link)["answers"] == []


def test_a_new_link_shuts_the_old_one_on_every_worker(serve):
    first, second = serve(three_items()), serve(three_items())
    old = first.taker()
    old.take(1)
    new = Taker(first, second.do(old.link, "link"))
    refusal(old.submit(2, 1), 401)
    assert new.look()["question"]["number"] == 2


def test_secrets_and_callers_text_stay_out_of_storage_logs_and_metrics(serve, address, caplog):
    caplog.set_level(logging.INFO, "ogive.service")
    service = serve(three_items())
    taker = service.taker("private name")
    token = taker.link["token"]
    taker.take(1, 1, 1)
    for path in (f"/take/{token}", f"/v1/sessions/{token}", f"/v1/sessions?state={KEY}"):
        assert service.get(path).is_client_error
    metrics = service.get("/metrics").text
    assert 'ogive_sessions{design="test",state="finished"} 1.0' in metrics
    assert 'ogive_request_seconds_count{route="POST /v1/taker/answers",status="200"} 3.0' in metrics
    logged = "\n".join(r.getMessage() for r in caplog.records if r.name == "ogive.service")
    assert f"session {taker.link['id']} ended: max_items" in logged
    assert not re.search(f"{token}|{KEY}|private", logged + metrics)
    files = list(Path(address).parent.glob("scratch.db*"))
    assert not any(token.encode() in file.read_bytes() for file in files)
    assert {file.stat().st_mode & 0o077 for file in files} == {0}


def test_a_large_body_is_refused_whether_or_not_its_length_is_declared(serve):
    service = serve(three_items())
    for content in (b" " * (2**20 + 1), iter([b" " * 2**19] * 3)):
        assert "1,048,576 bytes" in refusal(service.post("/v1/score", content=content), 413)
    stranger = service.post("/v1/taker/answers", content=b" " * 2000, headers=bearer("anyone"))
    assert "1,024 bytes" in refusal(stranger, 413)


@on_both_databases
def test_awkward_input_gets_a_sentence(serve):
    service = serve(three_items())
    answers = f"/v1/sessions/{service.create()['id']}/answers"
    cases = [
        ("/v1/sessions", '{"examinee": "a\\u0000"}', "examinee: must be one line"),
        ("/v1/sessions", '{"examinee": "\\ud800"}', "examinee is '\\ud800', but must be text"),
        ("/v1/sessions", '{"examinee": 7}', "examinee is 7, but must be text."),
        (
            "/v1/sessions",
            '{"examinee": "a", "design": {"bank": {}}}',
            "design is {'bank': {}}, but",
        ),
        ("/v1/sessions", '{"examinee": ', "must be JSON"),
        ("/v1/sessions", "[" * 100_000, "body"),
        ("/v1/sessions/%00/end", "{}", "no session"),
        ("/v1/sessions/%00/answers", '{"item": "q1", "response": 1}', "no session"),
        (answers, '{"item": "q1"}', "response is required."),
        (answers, '{"item": "q1", "response": 1, "seconds": NaN}', "but must be a finite number"),
        (answers, '{"item": "q1", "response": 1e400}', "a whole number or text."),
        (answers, '{"item": "q1", "response": 1, "time": 3}', "time is not expected here."),
        (answers, "[]", "the body must be a JSON object."),
        ("/v1/links", '{"examinees": [{"group": "a"}]}', "examinees.0.examinee is required."),
        ("/v1/sessions", '{"examinee": "a", "attributes": {"*": ""}}', "does not begin with"),
        ("/v1/links", '{"examinees": []}', "must be a list of 1 or more."),
        (answers, '{"item": "q1", "response": 1, "timed_out": true}', "must be null"),
    ]
    for path, body, expected in cases:
        reply = service.post(path, content=body, headers={"Content-Type": "application/json"})
        assert reply.is_client_error
        assert expected in reply.json()["detail"]


def test_replies_have_the_shapes_that_the_document_gives(serve):
    service = serve(three_items())
    created = service.create()
    done = service.answer(created, 1, None, 0)
    replies = {
        messages.CreatedSession: created,
        messages.SessionReply: done,
        messages.SessionLog: service.read(done, "/log"),
        messages.Rescoring: service.do(done, "rescore"),
        messages.PersonalLink: service.do(done, "link"),
        messages.ExamineeReport: accepted(service.get("/v1/examinees?name=007")),
        messages.RescoreOutcome: accepted(serve(three_items(third_b=2)).get("/v1/rescore")),
        messages.SessionList: accepted(service.get("/v1/sessions")),
    }
    for shape, reply in replies.items():
        assert shape.model_validate(reply).model_dump() == reply


@pytest.mark.parametrize("mode", list(GenerationMode))
def test_schemathesis_finds_no_server_error(serve, mode):
    service = serve(three_items(delivery={"allow_skip": True}))
    document = schemathesis.openapi.from_dict(accepted(service.get("/openapi.json")))
    statuses = set()

    def fuzz(operation):
        created = service.create()
        Taker(service, created).start()
        headers = bearer(created["token"] if "/taker" in operation.path else KEY)
        real = {"id": created["id"], "version": created["version"]}

        @settings(max_examples=12, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
        @given(operation.as_strategy(generation_mode=mode), st.booleans())
        def check(case, uses_real_ids):
            if uses_real_ids:  # Random ids would never get past the look-up.
                case.path_parameters |= {k: real[k] for k in real.keys() & case.path_parameters}
                if isinstance(case.body, dict) and "item" in case.body:
                    case.body["item"] = service.read(created)["item"]
            request = case.as_transport_kwargs(base_url=str(service.base_url), headers=headers)
            request = {
                key: request[key] for key in ("method", "url", "params", "json") if key in request
            }
            reply = service.request(**request, headers=headers)
            statuses.add(reply.status_code)
            assert reply.status_code < 500

        check()

    for operation in (found.ok() for found in document.get_all_operations()):
        if mode is GenerationMode.POSITIVE or operation.body or operation.query:
            fuzz(operation)
    assert (200 if mode is GenerationMode.POSITIVE else 422) in statuses


def test_wrong_secrets_are_limited_and_lock_nobody_out(serve):
    service = serve(three_items())
    taker = service.taker()
    named = accepted(service.post("/v1/keys", json={"name": "teacher", "role": "proctor"}), 201)
    service.headers.update(bearer(named["key"]))
    for path, allowance in (("/v1/designs", 20), ("/v1/taker", 100)):
        replies = [service.get(path, headers=bearer(f"wrong{n}")) for n in range(allowance + 1)]
        assert [reply.status_code for reply in replies] == [401] * allowance + [429]
        assert taker.look()["state"] == service.listed()[0]["state"] == "waiting"
        service.now += int(replies[-1].headers["Retry-After"])
        refusal(service.get(path, headers=bearer("wrong")), 401)


@pytest.mark.parametrize("path", ["/v1/me", "/openapi.json"])
def test_past_the_limit_a_right_guess_looks_like_a_wrong_one(serve, path):
    service = serve(three_items())
    for guess in range(20):
        accepted(service.get("/v1/me"))
        refusal(service.get(path, headers=bearer(f"guess{guess}")), 401)
    wrong, right = (service.get(path, headers=bearer(key)) for key in ("guess", KEY))
    assert refusal(right, 429) == refusal(wrong, 429)
    service.now += int(right.headers["Retry-After"])
    accepted(service.get(path))
