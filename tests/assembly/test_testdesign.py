"""TestDesign's tables mean what they mean in R."""

import csv
import re

import numpy as np
import pytest

import ogive
from ogive.engine.questions import question_faults
from ogive.io.constraints import read_constraints

ITEMS = """ID,STID,AREA,LEVEL,GRADE,AUDIO,WORDS
a,S1,A,1,K,TRUE,10
b,S1,B,2,1,FALSE,20
c,,,3,2,,30
d,N/A,NA,,1,T,40
e,S2,A,NA,,F,50
f,S2,,2,K,NA,60
"""


def write_table(folder, *rows):
    with (folder / "constraints.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["TYPE", "WHAT", "CONDITION", "LB", "UB"], *rows])
    return folder / "constraints.csv"


def design_of(folder, *rows, items=ITEMS, more=""):
    """Of two items, the earlier is the more informative."""
    write_table(folder, *rows)
    slopes = [1.5, 1.4, 1.3, 1.2, 1.1, 1.0]
    ogive.write_bank(ogive.Bank(slopes, np.zeros(6), ids=list("abcdef")), folder / "bank.csv")
    (folder / "items.csv").write_text(items)
    (folder / "design.toml").write_text(
        '[bank]\nfile = "bank.csv"\n'
        f'[content]\nconstraints = "constraints.csv"\nattributes = "items.csv"\n{more}'
    )
    return ogive.read_design(folder / "design.toml")


def given(design):
    """The shortest form that meets the blueprint."""
    return "".join(sorted(ogive.assemble(design, 0.0, design.fewest)))


#: As R 4.6.1 evaluates them on read.csv(ITEMS), with STID and INDEX set as TestDesign sets them.
IN_R = {
    'AREA != "A"': "bcf",
    'AREA == ""': "cf",
    "is.na(AREA)": "d",
    '!(AREA %in% c("A", "B"))': "cdf",
    "LEVEL != 2": "ac",
    "!(LEVEL == 2)": "ac",
    "!LEVEL %in% 1:2": "cde",
    "LEVEL %in% c(3:2, 7)": "bcf",
    "GRADE %in% 1:2": "bcd",
    "GRADE != 1": "acef",
    "AUDIO": "ad",
    "AUDIO != T": "be",
    "is.na(STID)": "cd",
    'STID != "S1"': "ef",
    "INDEX > 4": "ef",
}


@pytest.mark.parametrize(("condition", "expected"), IN_R.items())
def test_a_condition_matches_what_it_does_in_r(tmp_path, condition, expected):
    assert given(design_of(tmp_path, ["Include", "Item", condition, "", ""])) == expected


def test_the_dialect_is_kept_by_a_written_design_and_can_be_chosen(tmp_path):
    row = ["Include", "Item", 'AREA != "A"', "", ""]
    design = design_of(tmp_path, row)
    ogive.write_bank(design.bank, tmp_path / "whole.csv")
    ogive.write_design(design, tmp_path / "whole.toml", "whole.csv")
    assert given(ogive.read_design(tmp_path / "whole.toml")) == "bcf"
    assert given(design_of(tmp_path, row, more='dialect = "ogive"')) == "b"


def test_blank_text_is_a_level(tmp_path):
    assert given(design_of(tmp_path, ["Number", "Item", "AREA", 1, 1])) == "abc"


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (["Not Include", "Item", "X > 1"], {"type": "exclude", "where": "X > 1"}),
        (["MUTUALLY EXCLUSIVE", "Item", "AUDIO"], {"type": "enemies", "where": "AUDIO"}),
        (["Number", "Item", "Per Test", 3, 4], {"type": "count", "min": 3, "max": 4}),
        (["Number", "Item", "TEST", 3, "NA"], {"type": "count", "min": 3}),
        (["Number", "Item", "NA", 3, 4], {"type": "count", "min": 3, "max": 4}),
    ],
)
def test_other_spellings(tmp_path, row, expected):
    table = write_table(tmp_path, [*row, "", ""][:5])
    assert read_constraints(table) == [{"name": "row 2", "what": "items", **expected}]


def test_a_conditional_average_is_over_the_items_that_match(tmp_path):
    # Of a and e, only e alone averages over 40. Divided by the length, nothing would.
    rows = [
        ["Number", "Item", "", 3, 3],
        ["Number", "Item", 'AREA == "A"', 1, 2],
        ["Average", "Item", 'WORDS, AREA == "A"', 40, 60],
    ]
    assert given(design_of(tmp_path, *rows)) == "bce"


def test_items_with_no_passage_stand_alone(tmp_path):
    (tmp_path / "passages.csv").write_text("STID,LINES\nS2,5\nS1,9\n")
    rows = [
        ["Number", "Item", "", 4, 4],
        ["Number", "Stimulus", "Per Test", 1, 1],
        ["Include", "Stimulus", "STINDEX == 1", "", ""],
    ]
    assert given(design_of(tmp_path, *rows, more='passages = "passages.csv"')) == "cdef"


def test_a_question_that_stands_alone_needs_no_passage_text():
    attributes = {"text": ["One?", "Two?"], "passage": ["N/A", "P1"]}
    [fault] = question_faults(ogive.Design(ogive.Bank([1, 1], [0, 0], attributes=attributes)))
    assert "'P1'" in fault


def test_a_design_that_is_reopened_keeps_its_passage_called_na(tmp_path):
    rows = [["Number", "Stimulus", "", 3, 3]]
    with ogive.reopening():
        assert given(design_of(tmp_path, *rows)) == "ade"
    with pytest.raises(ogive.InputError, match="no test from this bank"):
        design_of(tmp_path, *rows)


@pytest.mark.parametrize(
    ("row", "items", "complaint"),
    [
        (["Never Include", "Item", "LEVEL == 1", "", ""], ITEMS, "Choose from: number,"),
        (["Sum", "Item", "WORDS", "1,200", 1500], ITEMS, "Write 1200 or 1.200"),
        (["Number", "Item", "LEVEL == 9", 0, 0], ITEMS, "or remove the whole constraint"),
        (["Include", "Item", "INDEX < 3", "", ""], ITEMS.replace("WORDS", "INDEX"), "position"),
        (["Number", "Item", "", 1, 1], ITEMS.replace("\nf,", "\nF,"), "If its F should be"),
    ],
)
def test_advice_does_not_lead_astray(tmp_path, row, items, complaint):
    with pytest.raises(ogive.InputError, match=re.escape(complaint)):
        design_of(tmp_path, row, items=items)
