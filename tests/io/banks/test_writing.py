import numpy as np
import pytest
from numpy.testing import assert_allclose

from ogive import Bank, InputError, bank_table, read_bank, write_bank

pytestmark = pytest.mark.filterwarnings("error")


def random_bank(models, traits=1, lower=0.0, upper=1.0):
    rng, models = np.random.default_rng(4), np.array(models * 3)
    intercepts = -np.sort(rng.normal(size=(len(models), 3)))
    intercepts[::2, 2] = intercepts[models == "logistic", 1:] = np.nan
    intercepts[models == "trial"] = np.nan
    return Bank(
        rng.uniform(0.5, 2, (len(models), traits)) * rng.choice([-1, 1], (len(models), 1)),
        intercepts,
        ids=[f"{at:03}" for at in range(len(models))],
        models=models.tolist(),
        weights=intercepts * 0 + rng.normal(size=intercepts.shape),
        lower=np.where(models == "logistic", lower, 0),
        upper=np.where(models == "logistic", upper, 1),
    )


EVERY_MODEL = ["logistic", "graded", "partial_credit", "nominal"]


@pytest.mark.parametrize(
    ("layout", "bank"),
    [
        ("ogive-b", random_bank(["logistic", "graded", "partial_credit", "trial"], lower=0.2)),
        ("mirt", random_bank(EVERY_MODEL, traits=3, lower=0.1, upper=0.9)),
        ("catr", random_bank(["logistic"], lower=0.1, upper=0.9)),
        ("catr", random_bank(["logistic", "graded"])),
        ("catr", random_bank(["logistic", "partial_credit"])),
        ("catr", random_bank(["logistic", "partial_credit", "nominal"])),
        ("testdesign", random_bank(["logistic", "graded", "partial_credit"], lower=0.2)),
    ],
)
def test_a_bank_written_in_another_layout_gives_the_same_probabilities(tmp_path, layout, bank):
    write_bank(bank, tmp_path / "bank.csv", layout)
    again = read_bank(tmp_path / "bank.csv")
    theta = np.random.default_rng(1).normal(size=(5, len(bank.traits)))
    assert again.ids == bank.ids
    assert_allclose(again.probabilities(theta), bank.probabilities(theta), atol=1e-12)


@pytest.mark.parametrize("name", ["bank.csv", "bank.tsv", "bank.parquet"])
def test_ogives_layout_holds_a_bank_exactly(tmp_path, name):
    table = bank_table(random_bank([*EVERY_MODEL, "trial"], 2, 0.1, 0.9))
    texts = ["=1+1", "007", None, 'a "b",\nc', "-2"] * 3
    columns = table.rename({"a_t1": "a_Verbal"}).to_dict() | {"text": texts, "se_a_t2": 0.1}
    bank = read_bank(columns, D=1.702)
    write_bank(bank, tmp_path / name)
    assert bank.traits == ("Verbal", "t2")
    assert read_bank(tmp_path / name).fingerprint == bank.fingerprint
    assert read_bank(bank_table(bank)).fingerprint == bank.fingerprint


def test_written_layouts_have_their_programs_columns():
    bank = read_bank({"id": ["x"], "a": [2], "b": [0.3], "lower": [0.2]})
    rows = {
        layout: bank_table(bank, layout).to_dicts() for layout in ("mirt", "catr", "testdesign")
    }
    assert rows == {
        "mirt": [{"": "x", "a1": 2, "d": -0.6, "g": 0.2, "u": 1}],
        "catr": [{"": "x", "a": 2, "b": 0.3, "c": 0.2, "d": 1}],
        "testdesign": [{"ID": "x", "MODEL": "3PL", "PAR1": 2, "PAR2": 0.3, "PAR3": 0.2}],
    }


@pytest.mark.parametrize(
    ("layout", "bank", "message"),
    [
        ("mirt", random_bank(["logistic", "trial"]), "cannot hold trial items: 001, 003, 005"),
        ("catr", random_bank(["logistic"], traits=2), "holds one trait"),
        ("catr", random_bank(["graded", "partial_credit"]), "cannot mix graded"),
        ("catr", random_bank(["logistic", "graded"], lower=0.2), "cannot mix asymptotes"),
        ("catr", Bank([0], [1]), "slope 0"),
        ("testdesign", random_bank(["logistic"], upper=0.9), "upper asymptote"),
        ("testdesign", random_bank(["nominal"]), "nominal"),
        ("promis", Bank([1], [1]), "cannot be written"),
    ],
)
def test_a_layout_refuses_what_it_cannot_hold(tmp_path, layout, bank, message):
    with pytest.raises(InputError, match=message):
        write_bank(bank, tmp_path / "bank.csv", layout)
    assert not list(tmp_path.iterdir())


def test_attributes_that_a_layout_leaves_out_are_named():
    bank = read_bank({"b": [0], "group": ["x"], "level": [3]})
    with pytest.warns(UserWarning, match="no place for level,"):
        assert bank_table(bank, "catr")["Group"][0] == "x"
