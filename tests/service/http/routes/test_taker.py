"""The taker's routes, and the clocks that the server keeps."""

import json

import pytest

import ogive
from tests.service.support import (
    Taker,
    accepted,
    adaptive,
    likert,
    on_both_databases,
    refusal,
    score_of,
    three_items,
)


@on_both_databases
def test_options_are_marked_by_the_server(serve):
    service = serve(three_items(keys=(2, 1, 2)))
    taker = service.taker()
    assert taker.look()["question"] is None
    assert "not been started" in refusal(taker.submit(1, 1), 409)
    assert taker.take(2, 1, 1)["state"] == "finished"
    assert score_of(service.read(taker.link)) == pytest.approx([0.315, 0.796], abs=1e-3)


@pytest.mark.parametrize(("backwards", "option"), [([], 5), (["g"], 1)])
def test_a_likert_option_is_its_code(serve, backwards, option):
    service = serve(likert(responses={"lowest": 1, "reversed": backwards}))
    taker = service.taker()
    taker.take(option)
    done = service.read(taker.link)
    assert done["answers"] == [{"item": "g", "response": option}]
    assert score_of(done) == pytest.approx([1.202, 0.776], abs=1e-3)


def test_nothing_that_a_taker_gets_depends_on_keys_or_parameters(serve):
    def all_replies(design):
        taker = serve(design).taker()
        sent = [(1, 9), (1, 1), (1, 2), (3, 1), (2, 2), (3, 1), (4, 1)]
        return [taker.look(), taker.start(), *(taker.submit(*pair).json() for pair in sent)]

    replies = all_replies(three_items())
    assert replies == all_replies(three_items(third_b=2.5, keys=(2, 2, 2)))
    assert "q1" not in json.dumps(replies)


def test_the_result_is_shown_only_if_the_design_says_and_only_at_the_end(serve):
    report, stop = {"scale": "t", "person_fit": True}, {"max_items": 3, "min_items": 3, "cuts": 0}
    design = three_items(delivery={"show_result": True}, report=report, stop=stop)
    taker = serve(design).taker()
    assert taker.take(1, 1)["result"] is None
    row = {"score": pytest.approx(53.15, abs=0.01), "error": pytest.approx(7.96, abs=0.01)}
    expected = {"traits": [row | {"trait": None, "percentile": None}], "decision": "above"}
    assert accepted(taker.submit(3, 2))["result"] == expected
    assert serve(three_items(report=report)).taker().take(1, 1, 2)["result"] is None


def test_a_takers_resend_is_harmless_and_a_change_of_mind_is_refused(serve):
    service = serve(three_items(options=("yes", "no", "maybe")))
    taker = service.taker()
    assert taker.take(2) == accepted(taker.submit(1, 2)) == taker.start()
    refusal(taker.submit(1, 3), 409)  # Though both are wrong answers.
    assert "from 1 to 3" in refusal(taker.submit(2, 4), 422)
    assert len(service.read(taker.link)["answers"]) == 1


def test_skipping_needs_the_designs_permission(serve):
    taker = serve(three_items()).taker()
    taker.start()
    assert "cannot be skipped" in refusal(taker.submit(1, None), 422)
    service = serve(three_items(delivery={"allow_skip": True}, unanswered={"skipped": "wrong"}))
    taker = service.taker()
    taker.take(1, 1, None)
    assert score_of(service.read(taker.link)) == pytest.approx([0.315, 0.796], abs=1e-3)


@on_both_databases
def test_the_tests_clock_runs_from_the_start_even_if_the_taker_leaves(serve):
    service = serve(three_items(stop={"max_items": 3, "seconds": 60}))
    taker, absent = Taker(service, service.create()), service.taker("gone")
    service.now += 86_400
    assert taker.start()["seconds_left"] == absent.start()["seconds_left"] == 60
    service.now += 25
    assert accepted(taker.submit(1, 1))["seconds_left"] == taker.start()["seconds_left"] == 35
    service.now += 100
    assert "the test is over" in refusal(taker.submit(2, 1), 409)
    assert taker.look()["time_up"]
    listed = accepted(service.get("/v1/sessions"))["sessions"]
    assert [(one["stop_reason"], one["items"]) for one in listed] == [
        ("time_limit", 0),
        ("time_limit", 1),
    ]
    assert {one["ended_at"] for one in listed} == {"2027-01-16T08:01:00.000+00:00"}


def test_an_absent_taker_loses_only_the_item_that_was_open(serve):
    service = serve(three_items(delivery={"item_seconds": 20}))
    taker = service.taker()
    taker.start()
    service.now += 15
    assert taker.look()["item_seconds_left"] == 5
    service.now += 600
    assert "ran out of time" in refusal(taker.submit(1, 1), 409)
    view = taker.look()
    assert (view["question"]["number"], view["item_seconds_left"]) == (2, 20)
    [entry] = service.read(taker.link, "/log")["log"]
    assert (entry["outcome"], entry["response"], entry["seconds"]) == ("timed_out", 0, 615)


def test_a_platform_is_held_to_the_clock_or_keeps_its_own(serve):
    service = serve(three_items(stop={"max_items": 3, "seconds": 60}))
    late, timed, started = service.create(), service.create(), service.create()
    service.now += 100
    assert "the test is over" in refusal(service.submit(late, 1), 409)
    assert service.answer(service.do(started, "start"), 1)["item"] == "q2"
    timed = accepted(service.submit(timed, None, seconds=20, timed_out=True))
    assert accepted(service.submit(timed, 1, seconds=45))["stop_reason"] == "time_limit"
    log = service.read(timed, "/log")["log"]
    assert [(e["outcome"], e["seconds"]) for e in log] == [("timed_out", 20), ("answered", 45)]


def test_an_item_comes_with_its_passage(serve):
    plain = three_items().bank
    attributes = plain.attributes | {"passage": ["p", "p", None]}
    bank = ogive.Bank(plain.slopes, plain.intercepts, ids=plain.ids, attributes=attributes)
    content = {"passages": {"p": {"text": "Once upon a time."}}}
    taker = serve(ogive.Design(bank, content=content, stop={"max_items": 3})).taker()
    views = [taker.start(), accepted(taker.submit(1, 1)), accepted(taker.submit(2, 1))]
    shown = {view["question"]["text"]: view["question"]["passage"] for view in views}
    assert shown == {"First?": "Once upon a time.", "Second?": "Once upon a time.", "Third?": None}


def test_a_bank_without_text_has_no_page(serve):
    service = serve(adaptive())
    assert "no text column" in refusal(service.post("/v1/links", json={"examinees": ["a"]}), 422)
    taker = Taker(service, service.create())
    refusal(service.post("/v1/taker/start", headers=taker.headers), 404)


@on_both_databases
def test_a_list_gets_all_its_links_or_none(serve):
    service = serve(three_items())
    names = [f"person {number}" for number in range(300)]
    faulty = service.post("/v1/links", json={"examinees": [*names, " "]})
    assert "examinees.300" in refusal(faulty, 422)
    links = accepted(service.post("/v1/links", json={"examinees": names}), 201)
    assert [link["examinee"] for link in links] == names
    assert len({link["token"] for link in links}) == 300
    assert service.export("results").count("waiting") == 300
    assert service.do(links[0], "end")["theta"] == [None]
    assert Taker(service, links[0]).start()["state"] == "finished"
