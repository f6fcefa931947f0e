"""The commands that show questions, and the tutorial for teachers."""

import io
import shlex
from pathlib import Path

import numpy as np
import pytest

import ogive
from ogive.engine.questions import question_faults
from ogive.io.designs import read_design_or_bank
from tests.support import blocks_of, status_of


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_tutorial_for_teachers_runs():
    for language, code in blocks_of("docs/teachers.md"):
        if language == "sh":
            assert status_of(*shlex.split(code)[1:]) == 0, code
        elif language == "toml":
            with Path("adaptive/design.toml").open("a") as design:
                design.write(f"\n{code}")
    pilot, adaptive = (
        ogive.read_design(f"{f}/design.toml") for f in ("school/questions", "adaptive")
    )
    kinds = {pilot.marking.questions[item].kind for item in pilot.bank.ids}
    assert kinds == {"choice", "multiple", "number", "text", "order", "match"}
    assert adaptive.bank.attribute("text") == pilot.bank.attribute("text")
    assert adaptive.bank.scored.all()
    assert [*question_faults(adaptive), *adaptive.marking_faults] == []


def test_a_preview_lists_every_problem_and_still_shows_the_rest(capsys):
    Path("bank.csv").write_text(
        "id,kind,format,text,option1,option2,key\n"
        "good,,,</script><b>?,a,b,1\n"
        "picture,,markdown,![](gone.png),a,b,1\n"
        "formula,,markdown,$\\nope$,a,b,1\n"
        "number,number,,?,,,two\n"
        "unkeyed,,,?,a,b,\n"
    )
    assert status_of("preview", "bank.csv") == 2
    told, page = capsys.readouterr().err, Path("preview.html").read_text("utf-8")
    for cause in ("gone.png was not found", "Unknown command", "is not a number", "has no key"):
        assert cause in told
        assert cause in page
    assert "5 questions, 4 problems" in told
    assert "Right: “a”" in page
    assert "<b>" not in page


def test_a_picture_outside_the_banks_folder_is_never_read():
    Path("quiz").mkdir()
    Path("private.png").write_bytes(b"private")
    Path("quiz/link.png").symlink_to(Path("private.png").resolve())
    rows = "a,markdown,![x](../private.png)\nb,markdown,![x](link.png)\n"
    Path("quiz/bank.csv").write_text(f"id,format,text\n{rows}")
    design = ogive.Design(ogive.read_bank("quiz/bank.csv"))
    assert (dict(design.bank.media), len(list(question_faults(design)))) == ({}, 2)


@pytest.mark.parametrize(
    ("cells", "typed"),
    [
        ({"kind": "multiple", "option1": "a", "option2": "b", "key": "1|2"}, "3\n2 1"),
        ({"kind": "number", "key": "0.5"}, "half\n1/2"),
        ({"kind": "text", "key": "s"}, "\ns"),
        ({"kind": "order", "option1": "a", "option2": "b", "fixed_options": "1"}, "1\n1 2"),
        ({"kind": "match", "option1": "a", "match1": "x", "match2": "y"}, "C\n{x}"),
    ],
)
def test_the_terminal_takes_every_kind_and_asks_again_after_a_slip(cells, typed, monkeypatch):
    bank = ogive.read_bank({"id": ["q"], "b": 0, "text": "?"} | cells)
    ogive.write_bank(bank, "bank.csv")
    design = read_design_or_bank(Path("bank.csv"), {})
    shown = design.marking.questions["q"].shown_order(1).matches
    monkeypatch.setattr("sys.stdin", io.StringIO(typed.format(x="AB"[shown[:1] == (2,)]) + "\n"))
    assert status_of("take", "bank.csv", "--seed", "1", "--save", "saved.json") == 0
    [answer] = ogive.Session.from_json(design, Path("saved.json").read_text()).answers
    assert answer.response == 1


def pilot_answers():
    """Generated marks of 300 people, with the first item's turned round as by a wrong key."""
    random = np.random.default_rng(1)
    marks = random.logistic(size=(300, 6)) < 1.5 * random.normal(size=(300, 1))
    marks[:, 0] ^= True
    return {f"q{at}": column.astype(int) for at, column in enumerate(marks.T)}


def questions(**columns):
    options = {"option1": "a", "option2": "b", "option3": "c"}
    return {"id": [f"q{at}" for at in range(6)], "text": "?", "key": "1"} | options | columns


def test_calibration_keeps_the_kind_of_multiple_questions_with_one_key():
    fit = ogive.calibrate(pilot_answers(), items=questions(kind="multiple"))
    assert fit.design.marking.questions["q1"].kind == "multiple"


def test_a_wrong_key_is_suspected_in_a_bank_with_partial_credit():
    answers = pilot_answers()
    answers["q5"] = answers["q5"] + answers.pop("q4")
    items = questions(credit=[None] * 5 + ["2|1|0"], key=["1"] * 5 + [None])
    fit = ogive.calibrate(answers, items=items)
    [advice] = (flag.message for flag in fit.problems if flag.kind == "negative_slope")
    assert "key" in advice
