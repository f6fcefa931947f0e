"""py-irt's parameter files, against its own formulas."""

import json

import numpy as np
import pytest

import ogive

DIFF, DISC, LAMBDAS = np.linspace(-2, 2, 12), np.linspace(-0.5, 2, 12), np.linspace(0.1, 0.9, 12)
CURVE = 1 / (1 + np.exp(-DISC * (0.5 - DIFF)))


def written(folder, model, ability=(0.0, 2.0, 4.0), **lists):
    ids = {key: f"q{key}" for key in sorted(map(str, range(12)))}
    fit = {"ability": ability, "irt_model": model, "item_ids": ids, "subject_ids": {}}
    path = folder / "best_parameters.json"
    path.write_text(json.dumps(fit | {name: each.tolist() for name, each in lists.items()}))
    return path


@pytest.mark.parametrize(
    ("model", "lists", "chances"),
    [
        ("1pl", {}, 1 / (1 + np.exp(DIFF - 0.5))),
        ("2pl", {"disc": DISC}, CURVE),
        ("3pl", {"disc": DISC, "lambdas": LAMBDAS}, LAMBDAS + (1 - LAMBDAS) * CURVE),
        ("4pl", {"disc": DISC, "lambdas": LAMBDAS}, LAMBDAS * CURVE),
    ],
)
def test_curves_ids_and_population(tmp_path, model, lists, chances):
    bank = ogive.read_bank(written(tmp_path, model, diff=DIFF, **lists))
    assert bank.ids == tuple(f"q{at}" for at in range(12))
    assert bank.probabilities([0.5])[0, :, 1] == pytest.approx(chances)
    prior = ogive.Design(bank).prior
    assert (prior.mean[0], prior.sd[0]) == (2, 2)


def test_several_traits(tmp_path):
    diff, disc = np.c_[DIFF, -DIFF], np.c_[DISC, LAMBDAS]
    path = written(tmp_path, "multidim_2pl", [[0, 1], [1, 0], [2, 2]], diff=diff, disc=disc)
    chances = 1 / (1 + np.exp(-(disc * ([0.5, -1] - diff)).sum(axis=1)))
    assert ogive.read_bank(path).probabilities([[0.5, -1]])[0, :, 1] == pytest.approx(chances)


def test_a_damaged_file(tmp_path):
    with pytest.raises(ogive.InputError, match="not a whole file of py-irt's parameters"):
        ogive.read_bank(written(tmp_path, "2pl", diff=DIFF[:5]))
    with pytest.raises(ogive.InputError, match="an ability is not a finite number"):
        ogive.read_bank(written(tmp_path, "1pl", [0, 1, np.nan], diff=DIFF))
