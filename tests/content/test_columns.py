"""A bank's own attributes may have the names of questions' columns."""

import pytest

from ogive import Design, InputError, read_bank
from ogive.engine.questions import presentation, question_faults
from ogive.service.preview import Preview

CHOICES = {"text": "$5 * 3 * 2$?", "option1": "ten", "option2": "thirty", "option3": "six"}
OWN = [
    {"kind": ["number", "text"]},
    {"kind": ["order", "match"]},
    {"kind": ["multiple", "truefalse"]},
    {"kind": ["multiple", "multiple"]},
    {"kind": ["choice", "choice"], "credit": ["NASA", "Getty"], "format": ["MC", "TF"]},
    {"format": ["markdown", "json"]},
    {"credit": ["1", "2"]},
    {"shuffle": ["1", "2"]},
    {"fixed_options": ["yes", "4"]},
    {"passage_text": ["The key is thirty.", "Checked."]},
    {"credit": ["1", "2"], "tolerance": ["high", "low"], "scoring": ["hand", "auto"]},
]


def design_of(columns, question=CHOICES | {"key": "B"}):
    return Design(read_bank({"id": ["x", "y"], "a": 1, "b": [0, 1]} | question | columns))


@pytest.mark.parametrize("columns", OWN, ids=str)
def test_own_attributes_change_neither_what_is_shown_nor_the_marks(columns):
    design = design_of(columns)
    assert not list(question_faults(design))
    shown = presentation(design)
    for item in "xy":
        for seed in range(4):
            page = shown[item].for_page(shown.order(item, seed))
            assert (page["kind"], page["passage"]) == ("choice", None)
            assert [page["text"], *page["options"]] == list(CHOICES.values())
        assert [design.marking.mark(item, option).category for option in "123"] == [0, 1, 0]


@pytest.mark.parametrize(
    "columns", [{"kind": ["number", "text"]}, {"kind": ["number", "algebra"], "key": ["4", "x"]}]
)
def test_items_that_are_asked_elsewhere_keep_their_own_kinds(columns):
    assert not design_of(columns, {"text": "?"}).marking.questions.self_scoring


def test_a_typed_question_needs_no_text_to_be_marked():
    marking = design_of({"kind": "number", "key": "2.5"}, {}).marking
    assert marking.mark("x", "5/2").category == 1


def test_cells_that_fit_are_read_without_a_kind():
    columns = {"credit": ["0|2|1", None], "passage": "p", "passage_text": ["Read.", None]}
    questions = design_of(columns | {"shuffle": ["no", "yes"]}).marking.questions
    assert (questions["x"].scores, questions.passage("y").source) == ((0, 1, 2), "Read.")
    assert {questions["x"].shown_order(seed, True).options for seed in range(9)} == {(1, 2, 3)}
    assert len({questions["y"].shown_order(seed).options for seed in range(9)}) > 1


def test_with_kinds_a_stray_cell_is_a_mistake():
    with pytest.raises(InputError, match="item y: shuffle is 'yse'"):
        design_of({"kind": "choice", "shuffle": ["no", "yse"]}).marking.questions["y"]


def test_the_preview_names_columns_that_have_no_effect():
    [warning] = Preview(design_of({"shuffle": "often", "format": "plain"})).entries[0].warnings
    assert "column shuffle" in warning


def test_an_option_that_shows_nothing_is_a_fault():
    [fault] = question_faults(design_of({"format": "markdown", "option3": ["<x>", "six"]}))
    assert "item x: option3 shows nothing" in fault


def test_the_preview_names_a_formula_by_its_place():
    design = design_of({"format": "markdown", "option2": r"$\frac{1}{2}$", "shuffle": "yes"})
    for seed in range(4):
        entry = Preview(design, seed).entries[1]
        [at] = (at for at, option in enumerate(entry.question["options"]) if "<math" in option)
        assert entry.key == (f"Right: the {('1st', '2nd', '3rd')[at]} option shown",)
