"""Scoring stored answers again under a corrected design."""

import pytest

import ogive
from tests.service.support import (
    Taker,
    accepted,
    adaptive,
    exam,
    on_both_databases,
    refusal,
    rows_of,
    score_of,
    three_items,
)


@on_both_databases
def test_editing_the_bank_leaves_old_sessions_alone_until_they_are_rescored(serve):
    before = serve(three_items())
    done, halfway = before.answer(before.create(), 1, 1, 0), before.answer(before.create(), 1)
    after = serve(three_items(third_b=2))
    assert "no result" in refusal(after.post(f"/v1/sessions/{halfway['id']}/rescore"), 409)
    assert after.answer(halfway, 1, 0)["theta"] == pytest.approx([0.315], abs=1e-3)
    fresh = after.answer(after.create(), 1, 1, 0)
    rescoring = after.do(done, "rescore")
    original, rescored = rescoring["original"], rescoring["rescored"]
    assert original["theta"] + rescored["theta"] == pytest.approx([0.315, 0.429], abs=1e-3)
    assert original["version"] == done["version"] != fresh["version"] == rescored["version"]
    assert score_of(after.read(done)["original"]) == score_of(done)
    assert score_of(after.read(done)) == score_of(rescored)
    assert accepted(after.post("/v1/rescore", json={}))["rescored"] == 1
    assert after.read(done, "/log")["rescores"] == [rescored]
    for table, expected in (("results", [0.429, 0.429, 0.429]), ("rescores", [0.429, 0.429])):
        assert [float(row["theta"]) for row in rows_of(after.export(table))] == pytest.approx(
            expected, abs=1e-3
        )


@pytest.mark.parametrize(
    "corrected",
    [
        {"keys": (1, 1, 2)},
        {"keys": (2, 2, 1), "options": ("no", "yes")},
        {"keys": (1, 1, 2), "options": ("Yes.", "no")},
    ],
)
def test_rescoring_marks_the_chosen_option_by_a_corrected_key(serve, corrected):
    taker = serve(three_items(keys=(2, 2, 2))).taker()
    taker.take(1, 1, 1)
    rescored = serve(three_items(**corrected)).do(taker.link, "rescore")["rescored"]
    assert score_of(rescored) == pytest.approx([0.315, 0.796], abs=1e-3)


@pytest.mark.parametrize(
    ("recorded", "sent", "later"),
    [
        ("choices", (1, "A", 1), {"keys": (1, 1, 2), "responses": {"recorded": "choices"}}),
        ("choices", (1, "A", 1), {"keys": (1, 1, 2)}),
        ("marks", (1, 1, 0), {"keys": (2, 2, 2), "responses": {"recorded": "choices"}}),
    ],
)
def test_rescoring_marks_a_platforms_choices_again_and_keeps_its_marks(
    serve, recorded, sent, later
):
    before = serve(three_items(keys=(2, 2, 2), responses={"recorded": recorded}))
    done = before.answer(before.create(), *sent)
    rescored = serve(three_items(**later)).do(done, "rescore")["rescored"]
    assert score_of(rescored) == pytest.approx([0.315, 0.796], abs=1e-3)


def test_rescoring_names_a_dropped_item_and_refuses_a_dropped_option(serve):
    taker = serve(three_items()).taker()
    taker.take(1, 1, 2)
    shorter = serve(ogive.Design(three_items().bank.select(["q1", "q3"])))
    rescored = shorter.do(taker.link, "rescore")["rescored"]
    assert (rescored["left_out"], rescored["theta"]) == (["q2"], pytest.approx([0], abs=1e-6))
    altered = serve(three_items(options=("no", "never")))
    assert "'yes'" in refusal(altered.post(f"/v1/sessions/{taker.link['id']}/rescore"), 422)


@on_both_databases
def test_a_corrected_key_reaches_everything_once(serve):
    before = serve(exam(1, 2, 1))
    wronged, unaffected, halfway, unused = map(before.taker, ("wronged", "other", "half", "unused"))
    wronged.take(1, 1, 2)
    unaffected.take(1)
    before.do(unaffected.link, "end")
    halfway.take(1, 1)
    service = serve(exam(1, 1, 1))
    assert accepted(service.get("/v1/designs"))[0]["out_of_date"] == {"running": 1, "finished": 2}
    assert [one["out_of_date"] for one in service.listed()] == [False, True, True, True]

    stale, preview = service.export("results"), accepted(service.get("/v1/rescore"))
    [change] = preview["changes"]
    assert (preview["rescored"], change["examinee"], change["decision_changed"]) == (
        2,
        "wronged",
        True,
    )
    scores = [change[when]["scores"][0]["score"] for when in ("before", "after")]
    assert scores == pytest.approx([46.85, 53.15], abs=0.01)
    assert service.export("results") == stale

    assert accepted(service.post("/v1/rescore", json={})) == preview
    row = rows_of(service.export("results"))[0]
    assert (row["decision"], row["original_decision"], row["out_of_date"]) == ("pass", "fail", "")
    assert [float(row["score"]), float(row["original_score"])] == pytest.approx(scores[::-1])
    second = rows_of(service.export("responses"))[1]
    assert (second["item"], second["response"], second["original_response"]) == ("q2", "1", "0")
    assert rows_of(service.export("wide"))[0]["q2"] == "1"
    assert rows_of(service.export("wide", original=True))[0]["q2"] == "0"
    assert ogive.score(exam(1, 1, 1), service.export("responses").encode()).theta[
        0
    ] == pytest.approx(0.315, abs=1e-3)
    assert Taker(service, wronged.link).look()["result"]["decision"] == "pass"
    assert service.read(wronged.link)["answers"][1] == {"item": "q2", "response": 1}

    history = service.export("rescores")
    assert accepted(service.post("/v1/rescore", json={}))["rescored"] == 0
    service.do(wronged.link, "rescore")
    assert service.export("rescores") == history

    Taker(service, unused.link).take(1, 1, 2)
    accepted(Taker(service, halfway.link).submit(3, 2))
    outcomes = [(one["report"]["decision"], one["out_of_date"]) for one in service.listed()[:2]]
    assert outcomes == [("pass", False), ("fail", True)]


def test_a_correction_can_be_taken_back_and_made_again(serve):
    taker = serve(exam(1, 2, 1)).taker()
    taker.take(1, 1, 2)
    for key, decision in ((1, "pass"), (2, "fail"), (1, "pass")):
        service = serve(exam(1, key, 1))
        assert accepted(service.post("/v1/rescore", json={}))["rescored"] == 1
        assert service.read(taker.link)["report"]["decision"] == decision
    assert [row["decision"] for row in rows_of(service.export("rescores"))] == [
        "pass",
        "fail",
        "pass",
    ]


def test_one_that_cannot_be_marked_again_blocks_nobody_and_parts_add_up(serve):
    before = serve(exam(1, 2, 1, options=("yes", "no", "maybe")))
    for name, option in (("a", 1), ("b", 3), ("c", 1)):
        before.taker(name).take(1, option, 2)
    service = serve(exam(1, 1, 1))
    first = accepted(service.post("/v1/rescore", json={"limit": 2}))
    rest = accepted(service.post("/v1/rescore", json={"limit": 2, "after": first["next"]}))
    [failed] = first["failed"]
    assert (first["rescored"], rest["rescored"], rest["next"]) == (1, 1, None)
    assert (failed["examinee"], "'maybe'" in failed["detail"]) == ("b", True)
    assert [one["out_of_date"] for one in service.listed()] == [False, True, False]


def test_exports_score_as_the_results_do_once_an_item_is_dropped(serve):
    serve(three_items()).taker().take(1, 1, 2)
    shorter = ogive.Design(three_items().bank.select(["q1", "q3"]))
    service = serve(shorter)
    accepted(service.post("/v1/rescore", json={}))
    for table in ("responses", "wide"):
        assert ogive.score(shorter, service.export(table).encode()).theta == pytest.approx(
            0, abs=1e-6
        )
    assert service.exposure() == (1, {"q1": 1, "q2": 1, "q3": 1})


def test_a_link_stays_with_its_version_if_the_new_one_has_no_page(serve):
    link = serve(three_items()).taker().link
    assert Taker(serve(adaptive()), link).start()["question"]["number"] == 1


def test_a_rescore_counts_the_marks_that_change(serve):
    serve(three_items(keys=(2, 2, 2))).taker().take(1, 1, 1)
    for keys, changed in (((1, 1, 2), 2), ((1, 2, 2), 1)):
        api = serve(three_items(keys=keys))
        assert accepted(api.get("/v1/rescore"))["marks_changed"] == changed
        assert accepted(api.post("/v1/rescore", json={}))["marks_changed"] == changed
