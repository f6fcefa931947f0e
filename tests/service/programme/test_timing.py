"""Extra time, and opening and closing times. The clock starts at 08:00 UTC on 15 January 2027."""

import pytest

from tests.service.support import accepted, on_both_databases, refusal, three_items

TIMED = three_items(stop={"max_items": 3, "seconds": 60})


def give(service, percent, **whom):
    return service.post("/v1/extra-time", json={"percent": percent, **whom})


def test_extra_time_lengthens_both_limits(serve):
    service = serve(TIMED.changed(delivery={"item_seconds": 40}))
    taker = service.taker({"examinee": "a", "extra_time_percent": 100})
    view = taker.start()
    assert (view["test"]["seconds"], view["seconds_left"], view["item_seconds_left"]) == (
        120,
        120,
        80,
    )
    service.now += 79
    assert accepted(taker.submit(1, 1))["state"] == "running"
    service.now += 42
    assert taker.look()["time_up"]
    [entry] = service.read(taker.link, "/log")["log"]
    assert (entry["outcome"], entry["seconds"]) == ("answered", 79)


@on_both_databases
def test_a_group_gets_extra_time_in_the_middle_of_its_test(serve):
    service = serve(TIMED)
    lucky, other = (
        service.taker({"examinee": c, "attributes": {"class": c}}) for c in ("7b", "7a")
    )
    for taker in (lucky, other):
        taker.start()
    service.now += 55
    accepted(lucky.submit(1, 1))
    second = serve(TIMED)
    second.now = service.now
    assert accepted(give(second, 100, attributes={"class": "7B"})) == {"sessions": 1}
    service.now += 60
    assert accepted(lucky.submit(2, 1))["seconds_left"] == 5
    assert other.look()["time_up"]
    assert "nobody" in refusal(give(service, 50, examinee="7a"), 422)
    assert "whose time" in refusal(give(service, 50), 422)


@on_both_databases
def test_a_whole_hall_gets_its_extra_time_and_then_runs_out_of_it(serve):
    service = serve(TIMED)
    for seat in range(40):
        service.taker({"examinee": f"seat {seat}", "attributes": {"hall": "A"}}).start()
    assert accepted(give(service, 50, attributes={"hall": "A"})) == {"sessions": 40}
    for seconds, state in ((89, "running"), (1, "finished")):
        service.now += seconds
        assert accepted(service.get("/v1/designs"))[0]["sessions"][state] == 40
    assert service.exposure() == (40, {"q1": 40})


@on_both_databases
def test_a_test_is_taken_only_between_its_times(serve):
    service = serve(three_items())
    service.set(opens_at="2027-01-15T10:00+01:00", closes_at="2027-01-15T11:00Z")
    taker, late, platform = service.taker(), service.taker(), service.create()
    early = service.post("/v1/taker/start", headers=taker.headers)
    assert "opens on 2027-01-15 at 09:00 UTC" in refusal(early, 403)
    refusal(service.submit(platform, 1), 403)
    service.now += 3600
    assert taker.take(1)["seconds_left"] is None
    service.now += 7000
    assert taker.look()["seconds_left"] == 200
    service.now += 200
    assert "the test is over" in refusal(taker.submit(2, 1), 409)
    assert service.post("/v1/taker/start", headers=late.headers).json()["reason"] == "closed"
    refusal(service.post("/v1/sessions", json={"examinee": "a"}), 403)
    assert service.set(closes_at=None)["opens_at"] == "2027-01-15T09:00:00.000+00:00"
    assert (late.start()["state"], taker.look()["state"]) == ("running", "finished")


def test_a_new_closing_time_reaches_running_tests_and_allows_for_extra_time(serve):
    service = serve(TIMED)
    takers = [service.taker({"examinee": "a", "extra_time_percent": extra}) for extra in (0, 50)]
    for taker in takers:
        taker.start()
    for closes_at, expected in (("2027-01-15T08:00:20Z", [20, 50]), (None, [60, 90])):
        service.set(closes_at=closes_at)
        assert [taker.look()["seconds_left"] for taker in takers] == expected


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"opens_at": "2027-01-15T10:00"}, "with its zone"),
        ({"opens_at": 5}, "with its zone"),
        ({"opens_at": "2027-01-02T10:00Z", "closes_at": "2027-01-01T10:00Z"}, "close after"),
    ],
)
def test_a_doubtful_time_is_refused(serve, settings, expected):
    assert expected in refusal(serve(TIMED).patch("/v1/designs/test/settings", json=settings), 422)
