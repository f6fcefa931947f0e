"""Calibration beside PyPI's `mirt` and R's, and how its cost grows on sparse answers.

`python -m benchmarks calibration:run_against_r` takes minutes. It needs an Rscript with mirt on
PATH, and the folder of published data in OGIVE_REAL_DATA.
"""

import os
import shutil
import subprocess
import tracemalloc
from pathlib import Path

import numpy as np
from scipy.special import expit, log_expit, logsumexp

import ogive
from benchmarks.timing import seconds
from ogive.irt import SparseResponses

Row = tuple[str, float, float, str, float]

REVERSED = ["A1", "C4", "C5", "E1", "E2", "O2", "O5"]
R_FIT = """
suppressMessages(library(mirt))
given <- commandArgs(TRUE)
answers <- read.csv(given[1])[-1]
answers[given[-1]] <- 7 - answers[given[-1]]
structure <- "A = 1-5\nC = 6-10\nE = 11-15\nN = 16-20\nO = 21-25\nCOV = A*C*E*N*O"
set.seed(1)
taken <- system.time(mirt(answers, structure, "graded", method = "MHRM", verbose = FALSE))
cat(taken[["elapsed"]])
"""


def draw(people, items, seen):
    """2PL slopes, and each person's items and answers: one item from each of `seen` strata."""
    rng = np.random.default_rng(1)
    a, b, width = rng.lognormal(0.2, 0.3, items), rng.normal(size=items), items / seen
    edges = (np.arange(seen + 1) * width).astype(int)
    given = rng.integers(edges[:-1], edges[1:], (people, seen))
    right = rng.random(given.shape) < expit(a[given] * (rng.normal(size=(people, 1)) - b[given]))
    return a, given, right.astype(np.int64)


def log_likelihood(answers, a, intercept):
    """One integration for both sides' parameters, far finer than either's own."""
    nodes = np.linspace(-8, 8, 201)
    z, log_weights = a[:, None] * nodes + intercept[:, None], -(nodes**2) / 2
    joint = answers @ z + log_expit(-z).sum(axis=0) + log_weights - logsumexp(log_weights)
    return logsumexp(joint, axis=1).sum()


def dense() -> list[Row]:
    import mirt

    answers, fits = draw(50_000, 60, 60)[2], {}

    def default():
        ogive.calibrate(answers, "2pl")

    def ours():
        fits["ours"] = ogive.calibrate(answers, "2pl", priors="never", standard_errors=False).bank

    def theirs():
        settings = {"n_quadpts": 61, "accelerate": "squarem", "compute_standard_errors": False}
        fits["theirs"] = mirt.fit_mirt(answers, model="2PL", **settings).model.parameters

    default(), ours(), theirs()
    usual, *speeds = [len(answers) / seconds(fit) for fit in (default, ours, theirs)]
    bank, a = fits["ours"], np.ravel(fits["theirs"]["discrimination"])
    gain = log_likelihood(answers, bank.slopes[:, 0], bank.intercepts[:, 0])
    gain -= log_likelihood(answers, a, -a * fits["theirs"]["difficulty"])
    return [
        (
            "50,000 × 60, 2PL, at the defaults, beside mirt without SEs",
            usual,
            speeds[1],
            "people/s",
            2.0,
        ),
        ("The same by plain maximum likelihood, without SEs", *speeds, "people/s", 6.0),
        ("The likelihood that it reaches", float(np.exp(gain)), 1.0, "times mirt's", 1.0),
    ]


def three_traits() -> list[Row]:
    rng, trait = np.random.default_rng(0), np.arange(39) % 3
    a, b, lower = rng.uniform(0.8, 2.2, 39), rng.normal(size=39), rng.uniform(0.1, 0.25, 39)
    theta = rng.multivariate_normal(np.zeros(3), 0.5 + 0.5 * np.eye(3), 2000)[:, trait]
    answers = rng.random(theta.shape) < lower + (1 - lower) * expit(a * (theta - b))
    traits = {f"t{t}": list(np.flatnonzero(trait == t) + 1) for t in range(3)}
    taken = seconds(lambda: ogive.calibrate(answers, "3pl", traits=traits), 2)
    return [("2,000 × 39, three traits of 3PL, at the defaults", taken, None, "s", None)]


def sparse_cost(people, items):
    """Answers per second and answers per megabyte, with standard errors and every check."""
    a, given, right = draw(people, items, 30)
    answers = SparseResponses(
        item_ids=[f"i{item}" for item in range(items)],
        offsets=np.arange(people + 1) * 30,
        items=given.ravel().astype(np.int32),
        values=right.ravel().astype(np.int8),
    )

    def fit():
        found = ogive.calibrate(answers, "2pl")
        z = (found.bank.slopes[:, 0] - a) / found.bank.attribute("se_a")
        assert found.converged
        assert len(found.problems) < items / 100
        assert 0.85 < z.std() < 1.15

    taken = seconds(fit, 1 if people > 100_000 else 2)
    tracemalloc.start()
    fit()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return right.size / taken, right.size / peak * 1e6


def sparse() -> list[Row]:
    """Ten times the answers are a hundred times the people × items, so that cost would show 0.1."""
    small, large = sparse_cost(20_000, 500), sparse_cost(200_000, 5_000)
    name = "200,000 people on 30 of 5,000 items, beside 20,000 on 30 of 500"
    return [
        (f"{name}: time", large[0], small[0], "answers/s", 0.5),
        (f"{name}: memory", large[1], small[1], "answers/MB", 0.5),
    ]


def run() -> list[Row]:
    """Rows of (name, ours, theirs, unit, target ratio of ours to theirs)."""
    return dense() + three_traits() + sparse()


def r_and_data():
    """The path of Rscript, and the folder of published data."""
    rscript, folder = shutil.which("Rscript"), os.environ.get("OGIVE_REAL_DATA")
    if (
        not rscript
        or subprocess.run([rscript, "-e", "library(mirt)"], capture_output=True).returncode
    ):
        raise SystemExit("This benchmark needs an Rscript with mirt on PATH.")
    if not folder:
        raise SystemExit("Set OGIVE_REAL_DATA to the folder that holds the published data.")
    return rscript, Path(folder)


def run_against_r() -> list[Row]:
    rscript, folder = r_and_data()
    source = folder / "bfi_responses.csv"
    given = {
        "traits": {trait: [f"{trait}{number}" for number in range(1, 6)] for trait in "ACENO"},
        "coding": {"lowest": 1, "highest": 6, "reversed": REVERSED},
        "priors": "never",
        "standard_errors": False,
    }
    ours = seconds(lambda: ogive.calibrate(source, "graded", **given), 2)
    command = [rscript, "-", source, *REVERSED]
    theirs = float(subprocess.check_output(command, input=R_FIT, text=True))
    return [("bfi, five graded traits, beside R mirt", 3600 / ours, 3600 / theirs, "fits/h", 10.0)]
