"""Layouts that need more than their header, against their programs' own figures."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from ogive import InputError, read_bank
from tests.io.banks.test_layouts import (
    GPCM,
    GRADED,
    NOMINAL,
    RASCH,
    THETA,
    TWO_PL,
    assert_gives,
    binary,
    steps,
)

pytestmark = pytest.mark.filterwarnings("error")

MIRT = Path(__file__).parents[2] / "reference" / "mirt_layouts"
POINTS = np.array([[-1.5, 0.7], [0.3, -0.4], [1.2, 0.1]])


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("p_gpcmIRT.si", "gpcmIRT"),
        ("p_rsm.si", "rsm"),
        ("p_grsm.si", "grsm"),
        ("p_nominal.irt", None),
        ("md_simple.irt", None),
    ],
)
def test_mirts_tables_give_mirts_probabilities(name, model):
    path = MIRT / f"{name}.csv"
    expected = pl.read_csv(MIRT / f"{name.split('.')[0]}.probabilities.csv").to_numpy()
    banks = [read_bank(path, model=model)]
    if model:
        banks.append(read_bank(pl.read_csv(path).with_columns(itemtype=pl.lit(model))))
        with pytest.raises(InputError, match="Set model to the one that was fitted"):
            read_bank(path)
    for bank in banks:
        found = bank.probabilities(POINTS[:, : len(bank.traits)])
        assert_allclose(found.reshape(3, -1), expected, atol=1e-12)


def test_c_is_added_to_a_step_after_its_slope():
    expected = softmax(np.cumsum([0, 2 * (THETA - 1) + 0.4, 2 * (THETA + 0.5) + 0.4]))
    assert_gives(read_bank(b"a1,b1,b2,c\n2,1,-0.5,0.4", model="gpcmIRT"), [expected])
    with pytest.raises(InputError, match="model must be gpcmIRT, rsm or grsm"):
        read_bank(b"model,a1,b1,c\n3PL,2,1,0.2")


def test_slopes_on_several_traits_are_not_taken_for_a_nominal_items():
    text = b"a1,a2,a3,c1,c2,c3\n1,2.2,0.2,5,5.3,4"
    with pytest.raises(InputError, match="do not sum to 0"):
        read_bank(text)
    assert_gives(read_bank(text, model="nominal"), [NOMINAL])


def test_mirts_whole_list_gives_its_items_and_their_population():
    bank = read_bank(MIRT / "whole_list.csv")
    assert (bank.ids[0], bank.attributes, bank.population) == ("Item.1", {}, None)
    assert [bank.slopes[0, 0], bank.intercepts[0, 0]] == [0.987925399745111, 1.85606045856674]
    header = '"","items.a1","items.a2","items.d","means","cov.F1","cov.F2"\n'
    rows = ["w,1,0,0,0.5,1,0.3", "x,1,0,0,0,0.3,2", "y,0,1,0,0.5,1,0.3", "z,0,1,0,0,0.3,2"]
    bank = read_bank((header + "\n".join(rows)).encode(), layout="mirt")
    assert bank.population == {"mean": [0.5, 0], "covariance": [[1, 0.3], [0.3, 2]]}
    with pytest.raises(InputError, match="do not repeat one mean and covariance"):
        read_bank((header + "\n".join(rows[:1] + rows[2:])).encode())
    with pytest.raises(InputError, match=r"row 3 \(item x\): d is 'oops'"):
        read_bank(b",items.a1,items.d,means,F1\nw,1,0,0,1\nx,1,oops,0,1")


@pytest.mark.parametrize(
    ("parameters", "model", "expected"),
    [
        # The trend for three categories has the rows (0, 0), (1, 1) and (2, 0).
        ("0 1 0 2 0 -0.5 -1.5", "partial_credit", GPCM),
        ("0 -0.2 0.8 2 0 -0.5 0.8", "nominal", NOMINAL),
        ("1 -0.2 0.6 2 1 0.3 -1", "nominal", NOMINAL),
        ("2 0 0 1 0 0 1 0.6 -0.4 2 2 0 0 1 0 1 1 0.3 -1.3", "nominal", NOMINAL),
    ],
)
def test_flexmirts_contrasts(parameters, model, expected):
    text = f"1 x 1 1 2 2 -1 2\n1 y 1 1 3 3 {parameters}".replace(" ", "\t")
    bank = read_bank(text.encode())
    assert bank.models == ("logistic", model)
    assert_gives(bank, [TWO_PL, expected])
    for wrong in (text + "\t1", text.rpartition("\t")[0]):
        with pytest.raises(InputError, match=r"row 2 \(item y\): categories and traits do not"):
            read_bank(wrong.encode())


def test_spaces_at_the_ends_of_ragged_rows_are_not_taken_for_the_separator(save):
    rows = ["1 x 1 1 2 2 -1 2", "1 y 1 1 1 2 -1 0 1", "1 z 1 1 2 4 1 0 -1 3", "0 G 1 1 0 0 1"]
    text = "".join(row.replace(" ", "\t") + " \n" for row in rows)
    assert read_bank(save(text, "fit-prm.txt")).slopes.tolist() == [[2], [1], [3]]


def test_firestars_count_of_categories_is_never_taken_for_a_threshold():
    text = b"2,-1,0.5,3\n2,0.5,NA,2\n2,0.5,0,2"
    for model in (None, "graded"):
        with pytest.raises(InputError, match='set layout = "firestar"'):
            read_bank(text, model=model)
    assert_gives(read_bank(text, layout="firestar"), [GRADED, TWO_PL, TWO_PL])
    assert_gives(
        read_bank(text, layout="firestar", model="gpcm"), [steps(2, -1, 0.5), TWO_PL, TWO_PL]
    )
    with pytest.raises(InputError, match="Pad short rows"), pytest.warns(match="3 of 4 cells"):
        read_bank(b"2,-1,0.5,3\n2,0.5,2", layout="firestar")


WINSTEPS = """; ITEM  Quiz, term 1  Jan  4 2020 10:00
;ENTRY MEASURE ST   COUNT    SCORE MODLSE DISCRM G M R NAME
     1     .50  1   100.0     40.0    .22   1.40 1 R . Add 2, then halve
;    2 9999.00 -3      .0       .0    .00   1.00 1 R . Dropped
;    3   -5.10 -1   100.0    100.0   1.83   1.00 1 R . Easy; very
"""
AS_CSV = """"; ITEM  Quiz"
";ENTRY","MEASURE","STATUS","COUNT","SCORE","ERROR","NAME"
1,.5,1,100,40,.22,"Add 2, then halve"
;2,9999,-3,0,0,0,Dropped
;3,-5.1,-1,100,100,1.83,Easy; very
"""


@pytest.mark.parametrize("name", ["if.txt", "if.csv", "ifile"])
@pytest.mark.parametrize("text", [WINSTEPS, WINSTEPS.replace("\n", "\r\n"), AS_CSV])
def test_winsteps_items_are_rasch_items_whatever_else_is_listed(save, text, name):
    bank = read_bank(save(text, name))
    assert bank.ids == ("Add 2, then halve", "Dropped", "Easy; very")
    assert bank.models == ("logistic", "trial", "logistic")
    assert bank.attributes == {"se_b": (0.22, None, 1.83)}
    assert_gives(bank.select([bank.ids[0], bank.ids[2]]), [RASCH, binary(THETA + 5.1)])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (" 40.0", "240.0", "row 3: SCORE is above COUNT"),
        (" .22", "2.20", "USCALE=1"),
        ("ITEM", "PERSON", "people's measures"),
        ("   1.83   1.00 1 R . Easy; very", "", "row 5 has 5 of 11 fields"),
        (" .50", " abc", r"row 3 \(item Add 2, then halve\): Winsteps measure is 'abc'"),
    ],
)
def test_a_winsteps_file_that_cannot_give_probabilities_is_refused(old, new, message):
    with pytest.raises(InputError, match=message):
        read_bank(WINSTEPS.replace(old, new).encode())


def test_a_real_winsteps_file(real):
    bank = read_bank(real / "layouts" / "winsteps_ifile.txt")
    assert bank.ids == tuple(f"Item {k}" for k in range(1, 6))
    assert_gives(bank, [binary(THETA - b) for b in (-1.55, 0.56, 1.63, 0.16, -0.81)])
