"""Idempotency-Key, and the audit log."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.service.support import Taker, accepted, bearer, on_both_databases, quiz, refusal

ONCE = {"Idempotency-Key": "the first"}


@on_both_databases
def test_racing_repeats_on_two_workers_make_one_session(serve):
    workers = [serve(quiz(exposure={"max_rate": 0.5})) for _ in range(2)]

    def create(number):
        return workers[number % 2].post("/v1/sessions", json={"examinee": "a"}, headers=ONCE)

    with ThreadPoolExecutor(6) as threads:
        first, *rest = (accepted(reply, 201) for reply in threads.map(create, range(6)))
    assert rest == [first] * 5
    assert workers[0].exposure() == (1, {first["item"]: 1})
    assert Taker(workers[1], first).start()["state"] == "running"


@pytest.mark.parametrize(
    ("path", "body", "other"),
    [
        ("links", {"examinees": ["a", "b"]}, {"examinees": ["a"]}),
        ("open-links", {"max_sessions": 5}, {"max_sessions": 6}),
        ("keys", {"name": "a", "role": "read"}, {"role": "read", "name": "b"}),
    ],
)
def test_a_repeat_gets_the_same_secrets_which_are_never_stored(serve, address, path, body, other):
    made = accepted(serve(quiz()).post(f"/v1/{path}", json=body, headers=ONCE), 201)
    service, reordered = serve(quiz(report={"scale": "t"})), dict(reversed(body.items()))
    assert accepted(service.post(f"/v1/{path}", json=reordered, headers=ONCE), 201) == made
    assert "another request" in refusal(service.post(f"/v1/{path}", json=other, headers=ONCE), 422)
    assert len(accepted(service.get("/v1/audit"))["entries"]) == 1
    one = made[0] if path == "links" else made
    secret = (one.get("token") or one["key"]).encode()
    assert not any(secret in file.read_bytes() for file in Path(address).parent.glob("*.db*"))


def test_a_late_repeat_undoes_nothing(serve):
    service = serve(quiz())
    session = accepted(service.post("/v1/sessions", json={"examinee": "a"}, headers=ONCE), 201)
    path, second = f"/v1/sessions/{session['id']}", {"Idempotency-Key": "the second"}
    replaced = accepted(service.post(f"{path}/link", headers=second))
    assert accepted(service.post(f"{path}/link", headers=second)) == replaced
    newest = service.do(session, "link")
    assert "was replaced" in refusal(service.post(f"{path}/link", headers=second), 409)
    again = accepted(service.post("/v1/sessions", json={"examinee": "a"}, headers=ONCE), 201)
    assert again == session | {"token": None, "url": None}
    assert Taker(service, newest).look()["state"] == "waiting"
    service.delete(path)
    refusal(service.post("/v1/sessions", json={"examinee": "a"}, headers=ONCE), 404)
    assert service.listed() == []


@on_both_databases
def test_a_repeat_gives_no_secret_that_has_stopped_working(serve):
    service, people = serve(quiz()), {"examinees": ["a", "b", "c"]}
    replaced, deleted, kept = accepted(service.post("/v1/links", json=people, headers=ONCE), 201)
    service.do(replaced, "link")
    service.delete(f"/v1/sessions/{deleted['id']}")
    dead = [link | {"token": None, "url": None} for link in (replaced, deleted)]
    assert accepted(service.post("/v1/links", json=people, headers=ONCE), 201) == [*dead, kept]

    request = {"json": {"name": "a", "role": "read"}, "headers": {"Idempotency-Key": "a key"}}
    accepted(service.post("/v1/keys", **request), 201)
    service.delete("/v1/keys/a")
    assert "revoked" in refusal(service.post("/v1/keys", **request), 409)


def test_a_refused_request_uses_no_key_and_callers_do_not_share_them(serve):
    service = serve(quiz())
    key = accepted(service.post("/v1/keys", json={"name": "p", "role": "proctor"}), 201)["key"]
    refusal(service.post("/v1/sessions", json={"examinee": "a", "seen": ["x"]}, headers=ONCE), 422)
    for headers in (ONCE, ONCE | bearer(key)):
        accepted(service.post("/v1/sessions", json={"examinee": "a"}, headers=headers), 201)
    assert len(service.listed()) == 2


@on_both_databases
def test_the_log_says_who_did_what_and_names_no_examinee(serve):
    service = serve(quiz())
    key = accepted(service.post("/v1/keys", json={"name": "Kim", "role": "administer"}), 201)["key"]
    service.headers.update(bearer(key))
    session = service.answer(service.create("private"), 1)
    for _ in range(2):
        service.do(session, "end")
    service.export("results")
    accepted(service.delete("/v1/examinees?name=private"))
    newest = service.get("/v1/audit?limit=3")
    entries = newest.json()["entries"]
    entries += accepted(service.get(f"/v1/audit?before={newest.json()['next']}"))["entries"]
    assert [(entry["actor"], entry["action"], entry["subject"]) for entry in entries[::-1]] == [
        ("operator", "make_key", "Kim"),
        ("Kim", "make_sessions", session["id"]),
        ("Kim", "end_session", session["id"]),
        ("Kim", "download", "results.csv"),
        ("Kim", "erase_examinee", session["id"]),
    ]
    assert "private" not in str(entries)
