"""Bifactor, exploratory, nominal, rating-scale and weighted fits, beside PyPI's `mirt` and R's.

`python -m benchmarks models:run_against_r` needs an Rscript with mirt on PATH, and the folder of
published data in OGIVE_REAL_DATA.
"""

import json
import subprocess

import numpy as np
import polars as pl
from scipy.special import log_expit, log_softmax, logsumexp

import ogive
from benchmarks.calibration import Row, r_and_data
from benchmarks.timing import seconds

PEOPLE, ITEMS, SPECIFICS = 1000, 30, 5
NODES = np.linspace(-7, 7, 71)
LOG_WEIGHTS = log_softmax(-(NODES**2) / 2)
PLAIN = {"priors": "never", "standard_errors": False}
R_FITS = """
suppressMessages(library(mirt))
folder <- commandArgs(TRUE)[1]
specific <- as.integer(commandArgs(TRUE)[-1])
choices <- as.matrix(read.csv(file.path(folder, "sat12_choices.csv"))[-1])
marks <- 1 * sweep(choices, 2, read.csv(file.path(folder, "sat12_key.csv"))$key, "==")
choices[choices == 8] <- NA
timed <- function(fit) cat(system.time(fit)[["elapsed"]], sprintf("%.4f", logLik(fit)), "\\n")
timed(bfactor(marks, specific, verbose = FALSE))
timed(mirt(marks, 2, verbose = FALSE))
timed(mirt(choices, 1, "nominal", verbose = FALSE))
"""


def beside(name, ours, theirs, gain, target):
    """The speeds of two fits, from their seconds, and the ratio of their likelihoods."""
    ratio = float(np.exp(min(round(gain, 3), 20)))
    return [
        (name, 1 / ours, 1 / theirs, "fits/s", target),
        ("The likelihood that it reaches", ratio, 1.0, "times mirt's", 1.0),
    ]


def two_way(answers, general, other, intercepts, clusters, weights=1.0):
    """One fine integration for both sides' binary items, with a trait for each cluster."""
    total = LOG_WEIGHTS
    for cluster in np.unique(clusters):
        own = clusters == cluster
        z = general[own, None, None] * NODES[:, None] + other[own, None, None] * NODES
        z = (z + intercepts[own, None, None]).reshape(own.sum(), -1)
        joint = (answers[:, own] @ z + log_expit(-z).sum(axis=0)).reshape(
            -1, len(NODES), len(NODES)
        )
        total = total + logsumexp(joint + LOG_WEIGHTS, axis=2)
    return (logsumexp(total, axis=1) * weights).sum()


def by_category(answers, slopes, intercepts):
    """The same for items with a slope and an intercept for every category."""
    logs = log_softmax(slopes[..., None] * NODES + intercepts[..., None], axis=1)
    return logsumexp(logs[np.arange(ITEMS), answers].sum(axis=1) + LOG_WEIGHTS, axis=1).sum()


def of_bank(answers, fit):
    bank = fit.bank
    parts = bank.slopes * bank.weights * fit.prior.sd, bank.intercepts
    return by_category(answers, *(np.pad(part, ((0, 0), (1, 0))) for part in parts))


def cases():
    """Each fit's name, then for each side the fit and the log-likelihood of its result."""
    import mirt
    from mirt.estimation.em import EMEstimator
    from mirt.estimation.weighted import WeightedEMEstimator

    rng, quick = np.random.default_rng(1), {"compute_standard_errors": False}
    theta, clusters = rng.normal(size=(PEOPLE, 1 + SPECIFICS)), np.arange(ITEMS) % SPECIFICS
    a, d, one = rng.uniform(0.8, 1.8, (2, ITEMS)), rng.normal(size=ITEMS), np.zeros(ITEMS)

    def marks(z):
        return (rng.logistic(size=z.shape) < z + d).astype(int)

    def choices(slopes, intercepts):
        logits = theta[:, :1, None] * slopes + intercepts
        return (logits + rng.gumbel(size=logits.shape)).argmax(axis=2)

    x = marks(theta[:, :1] * a[0] + theta[:, 1 + clusters] * a[1] * 0.7)
    named = {f"s{s}": np.flatnonzero(clusters == s) + 1 for s in range(SPECIFICS)}
    yield (
        "bifactor, five specific traits",
        lambda: ogive.calibrate(x, bifactor=named, **PLAIN).bank,
        lambda b: two_way(x, b.slopes[:, 0], b.slopes[:, 1:].sum(1), b.intercepts[:, 0], clusters),
        lambda: mirt.bfactor(x, clusters, **quick).model.parameters,
        lambda p: two_way(
            x, p["general_loadings"], p["specific_loadings"], p["intercepts"], clusters
        ),
    )
    x = marks((0.7 * theta[:, :1] + 0.7 * theta[:, 1 + np.arange(ITEMS) % 2]) * a[0])
    yield (
        "two exploratory factors",
        lambda: ogive.calibrate(x, exploratory=2, **PLAIN),
        lambda f: two_way(x, *(f.bank.slopes @ f.prior.roots[0]).T, f.bank.intercepts[:, 0], one),
        lambda: mirt.fit_mirt(x, n_factors=2, **quick).model.parameters,
        lambda p: two_way(
            x, *p["discrimination"].T, -p["discrimination"].sum(1) * p["difficulty"], one
        ),
    )
    x, w = marks(theta[:, :1] * a[0]), rng.lognormal(0, 0.5, PEOPLE)
    yield (
        "2PL with case weights",
        lambda: ogive.calibrate(x, weights=w, **PLAIN).bank,
        lambda b: two_way(x, b.slopes[:, 0], one, b.intercepts[:, 0], one, w),
        lambda: WeightedEMEstimator(**quick).fit(mirt.TwoParameterLogistic(ITEMS), x, w).model,
        lambda m: two_way(x, m.discrimination, one, -m.discrimination * m.difficulty, one, w),
    )
    key = rng.integers(0, 4, (ITEMS, 1)) == np.arange(4)
    x = choices(rng.normal(0, 0.4, key.shape) + key * a[0, :, None], rng.normal(key, 0.4))
    yield (
        "nominal, four options",
        lambda: ogive.calibrate(x, "nominal", **PLAIN),
        lambda fit: of_bank(x, fit),
        lambda: mirt.fit_mirt(x, "NRM", **quick).model.parameters,
        lambda p: by_category(x, p["slopes"], p["intercepts"]),
    )
    steps = np.tile(np.arange(5), (ITEMS, 1))
    x = choices(steps, steps * d[:, None] / 2 + [0, 1.2, 1.6, 1.2, 0])
    yield (
        "rating scale, five categories",
        lambda: ogive.calibrate(x, "rating_scale", **PLAIN),
        lambda fit: of_bank(x, fit),
        lambda: EMEstimator(**quick).fit(mirt.RatingScaleModel(ITEMS, 5), x).model,
        lambda m: by_category(
            x, steps, -steps * m.difficulty[:, None] - np.append(0, m.thresholds.cumsum())
        ),
    )


def timed(fit, repeats):
    results = []
    return seconds(lambda: results.append(fit()), repeats), results[-1]


def run() -> list[Row]:
    """Rows of (name, ours, theirs, unit, target ratio of ours to theirs)."""
    rows = []
    for name, ours, our_value, theirs, their_value in cases():
        (our_time, our_fit), (their_time, their_fit) = timed(ours, 3), timed(theirs, 2)
        gain = our_value(our_fit) - their_value(their_fit)
        rows += beside(f"1,000 × 30, {name}, beside mirt", our_time, their_time, gain, 2.0)
    return rows


def run_against_r() -> list[Row]:
    rscript, folder = r_and_data()
    specific = json.loads((folder / "analysis_mirt.json").read_text())["sat12_bifactor"]["specific"]
    choices = pl.read_csv(folder / "sat12_choices.csv").drop("id").to_numpy()
    marks = (choices == pl.read_csv(folder / "sat12_key.csv")["key"].to_numpy()).astype(int)
    named = {f"s{s}": np.flatnonzero(np.array(specific) == s) + 1 for s in set(specific)}
    options = np.where(choices == 8, np.nan, choices - 1)
    fits = {
        "bifactor": lambda: ogive.calibrate(marks, bifactor=named, **PLAIN),
        "two exploratory factors": lambda: ogive.calibrate(marks, exploratory=2, **PLAIN),
        "nominal": lambda: ogive.calibrate(options, "nominal", **PLAIN),
    }
    command = [rscript, "-", folder, *map(str, specific)]
    printed, rows = subprocess.check_output(command, input=R_FITS, text=True), []
    for (name, fit), line in zip(fits.items(), printed.splitlines(), strict=True):
        (ours, found), (theirs, reached) = timed(fit, 3), map(float, line.split())
        gain = found.log_likelihood - reached
        rows += beside(f"SAT12, {name}, beside R mirt", ours, theirs, gain, 10.0)
    return rows
