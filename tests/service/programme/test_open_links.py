"""One link for many visitors."""

from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

from tests.service.support import Taker, accepted, bearer, likert, on_both_databases, refusal


def open_link(service, most):
    return accepted(service.post("/v1/open-links", json={"max_sessions": most}), 201)


def join(service, link, key=None):
    headers = bearer(link["token"]) | {"Idempotency-Key": key or str(uuid4())}
    return service.post("/v1/taker/join", headers=headers)


@on_both_databases
def test_each_visitor_gets_a_session_until_the_limit(serve):
    service, key = serve(likert()), str(uuid4())
    link = open_link(service, 4)
    first = accepted(join(service, link, key), 201)
    with ThreadPoolExecutor(6) as threads:
        replies = list(threads.map(lambda _: join(service, link), range(6)))
    assert sorted(reply.status_code for reply in replies) == [201] * 3 + [403] * 3
    assert accepted(join(service, link, key), 201) == first
    assert Taker(service, first).take(5)["state"] == "finished"
    assert len({one["examinee"] for one in service.listed()}) == 4
    assert accepted(service.get("/v1/open-links"))[0]["sessions"] == 4


def test_a_link_opens_nothing_else_and_can_be_closed(serve):
    service = serve(likert())
    link = open_link(service, 10)
    visitor = accepted(join(service, link), 201)
    refusal(service.get("/v1/taker", headers=bearer(link["token"])), 401)
    refusal(join(service, visitor), 401)
    assert "random" in refusal(join(service, link, "1"), 422)
    service.set(opens_at="2030-01-01T00:00Z")
    assert "opens on" in refusal(join(service, link), 403)
    service.set(opens_at=None)
    service.delete(f"/v1/open-links/{link['id']}")
    assert "no more people" in refusal(join(service, link), 403)
    assert Taker(service, visitor).take(5)["state"] == "finished"


def test_a_lecture_hall_gets_in_and_a_flood_waits(serve):
    service = serve(likert())
    link = open_link(service, 1000)
    assert [join(service, link).status_code for _ in range(301)] == [201] * 300 + [429]
    service.now += 2
    accepted(join(service, link), 201)
