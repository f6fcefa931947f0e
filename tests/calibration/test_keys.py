"""Keys stay with their items from one calibration to the next."""

import numpy as np
import polars as pl
import pytest

import ogive
from ogive import InputError

IDS = [f"Q{number}" for number in range(1, 9)]
KEY = dict(zip(IDS, "23414233", strict=True))
_rng = np.random.default_rng(1)
RIGHT = _rng.logistic(size=(300, 8)) < 1.5 * _rng.normal(size=(300, 1))
_keys = np.array(list(KEY.values()), int)
CHOICES = pl.DataFrame(np.where(RIGHT, _keys, _keys % 4 + 1), IDS)
FIRST, SECOND = IDS[:6], IDS[2:]


def fitted(items, key=None, **keywords):
    coding = {"key": key} if key else {}
    return ogive.calibrate(CHOICES[items], coding=coding, standard_errors=False, **keywords)


def marks(design):
    return ogive.read_responses(CHOICES, design.bank, design.responses).matrix(range(300))


@pytest.fixture(scope="module")
def year_1(tmp_path_factory):
    folder = tmp_path_factory.mktemp("year_1")
    ogive.write_calibration(fitted(FIRST, KEY), folder)
    return folder


@pytest.mark.parametrize("anchors", ["design.toml", "bank.csv"])
@pytest.mark.parametrize("keyed", [SECOND, IDS[6:]])
def test_linking_keeps_both_years_keys(year_1, tmp_path, anchors, keyed):
    fit = fitted(SECOND, {item: KEY[item] for item in keyed}, anchors=year_1 / anchors)
    ogive.write_calibration(fit, tmp_path)
    design = ogive.read_design(tmp_path / "design.toml")
    assert design.bank.attribute("key") == tuple(KEY.values())
    assert (marks(design) == RIGHT).all()


def test_a_key_in_the_anchors_design_is_kept_too(year_1):
    bank = ogive.read_bank(pl.read_csv(year_1 / "bank.csv").drop("key"))
    anchors = ogive.Design(bank, responses={"key": {item: KEY[item] for item in FIRST}})
    fit = fitted(SECOND, {item: KEY[item] for item in SECOND}, anchors=anchors)
    assert (marks(fit.design) == RIGHT).all()


def test_new_items_with_no_key_are_refused(year_1):
    with pytest.raises(InputError, match="item Q7 has no key"):
        fitted(SECOND, anchors=year_1 / "design.toml", model="graded")


def test_an_anchor_takes_a_new_key_only_if_it_is_estimated_again(year_1):
    changed = KEY | {"Q3": "1"}
    with pytest.raises(InputError, match="anchor Q3 has the key 4, but is now given 1"):
        fitted(SECOND, changed, anchors=year_1 / "bank.csv")
    fit = fitted(SECOND, changed, anchors=year_1 / "bank.csv", refit="Q3")
    assert fit.bank.attribute("key")[2] == "1"
    assert fit.bank.slopes[2, 0] < 0


@pytest.mark.parametrize("in_table", [True, False])
def test_the_pilots_key_also_marks_the_page(in_table):
    items = {"id": IDS, "text": "?"} | {f"option{n}": f"choice {n}" for n in range(1, 5)}
    letters = {item: "_ABCD"[int(key)] for item, key in KEY.items()}
    if in_table:
        items["key"] = list(letters.values())
        with pytest.raises(InputError, match='set recorded = "choices"'):
            ogive.calibrate(CHOICES, "graded", items=items)
    coding = {"recorded": "choices"} if in_table else {"key": letters}
    design = ogive.calibrate(CHOICES, items=items, coding=coding, standard_errors=False).design
    assert (marks(design) == RIGHT).all()
    assert [option.category for option in design.marking.options("Q2")] == [0, 0, 1, 0]


def test_extras_reach_the_table_of_items():
    answers = pl.DataFrame(RIGHT.astype(int), IDS)
    items = {"id": IDS, "difficulty": range(8), "area": "sums"}
    fit = ogive.calibrate(answers, items=items, coding={"extras": ["Q8", "difficulty", "area"]})
    assert fit.bank.ids == tuple(IDS[:7])
    assert fit.bank.attribute("area")[0] == "sums"
