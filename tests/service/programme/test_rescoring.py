"""Scoring stored answers again under a corrected design."""

import pytest

import ogive
from tests.service.support import (
    accepted,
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
