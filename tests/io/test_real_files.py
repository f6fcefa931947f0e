"""Files that other programs wrote, against the standard library's reading of them."""

import csv

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from ogive import InputError
from ogive.io.banks.reading import inspect_bank, read_bank
from ogive.io.responses.reading import read_responses

pytestmark = pytest.mark.filterwarnings("error")


def numbers(path):
    _, *rows = csv.reader(path.read_text().splitlines())
    return np.array([[float(cell.replace("NA", "") or "nan") for cell in r[1:]] for r in rows])


@pytest.mark.parametrize(
    ("name", "layout", "items", "models"),
    [
        ("tcals.txt", "catr", 85, {"logistic"}),
        ("fatigue_bank.csv", "ogive", 95, {"graded"}),
        ("itempool_fatigue_95.csv", "testdesign", 95, {"graded"}),
        ("itempool_reading_303.csv", "testdesign", 303, {"logistic", "partial_credit"}),
        ("itempool_science_1000.csv", "testdesign", 1000, {"logistic", "partial_credit"}),
        ("sat12_mirt_2pl.csv", "mirt", 32, {"logistic"}),
        ("bfi_mirt_graded.csv", "mirt", 25, {"graded"}),
    ],
)
def test_every_bank_loads(real, name, layout, items, models):
    bank, found, *_ = inspect_bank(real / name)
    assert (found.name, len(bank), set(bank.models)) == (layout, items, models)


def test_catrs_bank_gives_catrs_formula(real):
    a, b, c, d = np.loadtxt(real / "tcals.txt", skiprows=1, usecols=range(4)).T
    right = read_bank(real / "tcals.txt").probabilities(0.3)[:, 1]
    assert_allclose(right, c + (d - c) * expit(a * (0.3 - b)))


def test_the_fatigue_files_agree_across_layouts(real):
    bank = read_bank(real / "fatigue_bank.csv")
    assert read_bank(real / "itempool_fatigue_95.csv").fingerprint == bank.fingerprint
    for name in ("fatigue_responses.csv", "resp_fatigue_95.csv"):
        found = read_responses(real / name, bank).values
        assert_array_equal(found, numbers(real / "fatigue_responses.csv"))


def test_keyed_choices(real):
    bank, path = read_bank(real / "sat12_mirt_2pl.csv"), real / "sat12_choices.csv"
    coding = {"key": real / "sat12_key.csv"}
    with pytest.raises(InputError, match="8 is not a category"):
        read_responses(path, bank, coding)
    chosen, key = numbers(path), numbers(real / "sat12_key.csv")[:, 0]
    found = read_responses(path, bank, coding | {"missing": 8}).values
    assert_array_equal(found, np.where(chosen == 8, -1, chosen == key))


def test_reversed_likert_items(real):
    bank, path = read_bank(real / "bfi_mirt_graded.csv"), real / "bfi_responses.csv"
    with pytest.raises(InputError, match="lowest = 1"):
        read_responses(path, bank)
    backwards = ["A1", "C4", "C5", "E1", "E2", "O2", "O5"]
    codes = numbers(path)
    expected = np.where(np.isin(bank.ids, backwards), 6 - codes, codes - 1)
    found = read_responses(path, bank, {"lowest": 1, "reversed": backwards}).values
    assert_array_equal(found, np.nan_to_num(expected, nan=-1))
