"""A program that reads what Ogive 0.1 wrote finds the same things in today's output.

The release wrote each folder in `0.1` by the command that is named here.
"""

import json
from pathlib import Path

import polars as pl
import pytest

import ogive
from tests.support import status_of

SAMPLES = Path(__file__).with_name("0.1")
COMMANDS = {
    "study": "simulate study.toml --examinees 200 --seed 1",
    "comparison": "compare study.toml --vary stop.max_items=2,4 --examinees 200 --seed 1",
    "calibration": "calibrate pilot.csv --model 2pl --priors never",
}
PARTICULAR_TO_A_RUN = {"run", "fingerprint"}


def entries(value, path=()):
    if not isinstance(value, dict | list):
        yield path, value
    else:
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from entries(inner, (*path, key))


def summary_in(folder):
    return dict(entries(json.loads((folder / "summary.json").read_text())))


@pytest.mark.parametrize("name", COMMANDS)
def test_a_summary_keeps_every_entry_of_version_1(name, tmp_path, monkeypatch):
    monkeypatch.chdir(SAMPLES)
    assert status_of(*COMMANDS[name].split(), "--out", tmp_path) == 0
    earlier, now = summary_in(SAMPLES / name), summary_in(tmp_path)
    assert earlier.keys() <= now.keys()
    lasting = {path: earlier[path] for path in earlier if PARTICULAR_TO_A_RUN.isdisjoint(path)}
    assert {path: now[path] for path in lasting} == pytest.approx(lasting, abs=1e-4)


def test_a_calibrated_bank_opens_with_its_design():
    design = ogive.read_design(SAMPLES / "calibration/design.toml")
    written = pl.read_csv(SAMPLES / "calibration/bank.csv")
    assert list(design.bank.ids) == written["id"].to_list()
    assert design.bank.slopes[:, 0] == pytest.approx(written["a"].to_numpy())
    assert design.run(lambda item: 1).status == "ok"
