"""Fixtures for studies, which the tests of simulation, reports and commands share."""

import json

import numpy as np
import pytest

import ogive
from tests.support import status_of


@pytest.fixture(scope="session")
def bank():
    rng = np.random.default_rng(1)
    slopes = rng.uniform(0.8, 2.2, 60)
    return ogive.Bank(
        slopes,
        -slopes * rng.normal(size=60),
        ids=[f"i{item:02}" for item in range(60)],
        attributes={"area": ["algebra", "geometry", "number"] * 20},
    )


@pytest.fixture(scope="session")
def design(bank):
    return ogive.Design(bank, stop={"se": 0.4, "max_items": 14})


@pytest.fixture(scope="session")
def two_traits():
    rng = np.random.default_rng(2)
    slopes = np.tile([[1.0, 0.2], [0.1, 1.0]], (15, 1)) * rng.uniform(1, 2, (30, 1))
    bank = ogive.Bank(slopes, rng.normal(size=30), traits=["verbal", "numeric"])
    prior = {"mean": [0, 0], "covariance": [[1, 0.5], [0.5, 1]]}
    return ogive.Design(bank, prior=prior, estimate={"method": "map"}, stop={"max_items": 8})


@pytest.fixture
def project(tmp_path, monkeypatch, design):
    """The working folder, with bank.csv and design.toml in it."""
    monkeypatch.chdir(tmp_path)
    ogive.write_bank(design.bank, "bank.csv")
    ogive.write_design(design, "design.toml")
    return tmp_path


@pytest.fixture
def command(capsys):
    """Run a command that must end with `status`, and return its standard output and error."""

    def run(line, *more, status=0):
        found = status_of(*line.split(), *more)
        out, err = capsys.readouterr()
        assert found == status, err
        return out, err

    return run


def summary_in(folder):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads((folder / "summary.json").read_text(), parse_constant=refuse)
