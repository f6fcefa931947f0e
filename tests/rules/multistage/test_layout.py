"""A bank's module column is read as it was meant, or refused."""

import numpy as np
import pytest

import ogive


def panel(column, **multistage):
    bank = ogive.read_bank({"b": np.linspace(-1, 1, len(column)), "module": column})
    return ogive.Design(bank, multistage=multistage).panel


@pytest.mark.parametrize(
    "column",
    [
        ["M1", "M2", "M3"],
        ["Form1", "Form2"],
        ["0", "1", "2E", "2H"],
        ["1", "2E", "2H", "22H"],
        ["A1", "A2E", "A2H", "B1", "B2E", "B2H"],
        ["P1-1", "P1-2E", "P1-2H", "P2-1", "P2-2E", "P2-2H"],
    ],
)
def test_numbers_that_may_not_be_stages_are_not_taken_for_them(column):
    with pytest.raises(ogive.InputError, match=f"not clear which stage .*{column[-1]}"):
        panel(column)


def test_counts_settle_what_the_numbers_mean():
    assert list(panel(["part1", "part2"], stages=[1, 1]).routes) == ["part1-part2"]
    assert list(panel(["Form1", "Form2"], stages=[2]).routes) == ["Form1", "Form2"]
    assert list(panel(["1A", "1B", "2"], stages=[2, 1]).routes) == ["1A-2", "1B-2"]


@pytest.mark.parametrize("both", ["2E+2H", "2E, 2H", "2E;2H", "2E | 2H"])
def test_a_cell_may_list_modules(both):
    assert panel(["1", "2E", both, "2H"]).modules == {
        "1": ("1",),
        "2E": ("2", "3"),
        "2H": ("3", "4"),
    }


def test_whole_numbers_may_be_saved_with_a_decimal():
    assert list(panel(["1.0", "", "2.0", "3.0"], stages=[[1], [2, 3]]).routes) == ["1-2", "1-3"]


def test_a_slip_in_letter_case_makes_no_module():
    with pytest.raises(ogive.InputError, match="item 4 is in module 2h, and item 3 in 2H"):
        panel(["1", "2E", "2H", "2h"])


def test_parallel_panels_cross_only_when_told_to():
    column = ["A1", "A2E", "A2H", "B1", "B2E", "B2H"]
    for stated in ({}, {"transitions": "adjacent"}, {"transitions": {"A1": ["A2E", "A2H"]}}):
        with pytest.raises(ogive.InputError, match="nothing says which modules follow"):
            panel(column, stages=[2, 4], **stated)
    assert len(panel(column, stages=[2, 4], transitions="all").routes) == 8
    apart = {"A1": ["A2E", "A2H"], "B1": ["B2E", "B2H"]}
    assert set(panel(column, transitions=apart).routes) == {"A1-A2E", "A1-A2H", "B1-B2E", "B1-B2H"}
