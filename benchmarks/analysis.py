"""Item and model statistics, sum-score tables and links, beside PyPI's `mirt` and R's.

Each side has its model already, except for DIF, where the peer fits its own and so both are timed
from the responses. `python -m benchmarks analysis:run_against_r` needs an Rscript with mirt on
PATH, and the folder of published data in OGIVE_REAL_DATA.
"""

import subprocess
from operator import attrgetter

import numpy as np

import ogive
from benchmarks import peer
from benchmarks.calibration import Row, r_and_data
from benchmarks.error_rates import bank_of, responses
from benchmarks.timing import seconds

R_C2 = """
suppressMessages(library(mirt))
fit <- mirt(read.csv(commandArgs(TRUE)[1])[-(1:3)], 1, "graded", verbose = FALSE)
cat(system.time(M2(fit, type = "C2"))[["elapsed"]])
"""


def first_use(calibrate, statistic):
    """A fit keeps what it has computed, so each timing gets a new one. The first warms up."""
    fits = [calibrate() for _ in range(4)]
    statistic(fits.pop())
    return seconds(lambda: statistic(fits.pop()))


def beside(name, ours, theirs, repeats=3):
    theirs() if repeats > 1 else None
    return name, 1 / ours, 1 / seconds(theirs, repeats), "per second", 2.0


def statistics(name, people, items, steps) -> list[Row]:
    import mirt

    rng, model = np.random.default_rng(1), "GRM" if steps > 1 else "2PL"
    answers = responses(rng, bank_of(rng, items, steps), rng.normal(size=people)).astype(int)
    theirs = mirt.fit_mirt(answers, model=model, compute_standard_errors=False)

    def ours(statistic):
        return first_use(lambda: ogive.calibrate(answers, "graded", priors="never"), statistic)

    def item_table():
        return mirt.itemfit(theirs, answers, ["S_X2", "infit", "outfit"]), mirt.itemstats(answers)

    def q3():
        return mirt.Q3(theirs.model, answers, mirt.fscores(theirs, answers).theta.reshape(-1, 1))

    def reliabilities(fit):
        return fit.model_fit["marginal_reliability"], fit.model_fit["empirical_reliability"]

    def their_reliabilities():
        found = mirt.fscores(theirs, answers).theta
        return mirt.marginal_rxx(theirs), mirt.empirical_rxx(theirs.model, found)

    def m2():
        return mirt.compute_fit_indices(theirs, answers)

    return [
        beside(f"{name}: the table of items", ours(attrgetter("items")), item_table),
        beside(f"{name}: M2 and its indices", ours(lambda fit: fit.model_fit["m2"]), m2),
        beside(f"{name}: Q3", ours(attrgetter("q3")), q3),
        beside(f"{name}: reliability", ours(reliabilities), their_reliabilities),
    ]


def dif() -> list[Row]:
    import mirt

    rng, group = np.random.default_rng(2), np.arange(2000) % 2
    answers = responses(rng, bank_of(rng, 15, 1), rng.normal(group / 2)).astype(int)

    def ours(**given):
        return first_use(dict, lambda _: ogive.calibrate(answers, group=group, **given).dif)

    return [
        beside("2,000 × 15, 2PL: DIF", ours(), lambda: mirt.dif(answers, group), 1),
        beside(
            "The same by mirt's Wald test, and with no priors or SEs here",
            ours(priors="never", standard_errors=False),
            lambda: mirt.dif(answers, group, method="wald"),
        ),
    ]


def scales() -> list[Row]:
    import mirt

    rng = np.random.default_rng(3)
    old = bank_of(rng, 40, 1)
    slopes, intercepts = (
        part + rng.normal(0, 0.05, (40, 1)) for part in (old.slopes, old.intercepts)
    )
    new, common = ogive.Bank(1.2 * slopes, intercepts + 0.4 * slopes), list(range(40))
    models, every_sum = [peer.model_of(bank) for bank in (old, new)], np.tri(41, 40, -1, int)
    designs = [ogive.Design(bank) for bank in (new, old)]
    return [
        beside(
            "40 2PL items: the sum-score table",
            first_use(lambda: designs[1], ogive.sum_scores),
            lambda: mirt.fscores(models[0], every_sum, "EAPsum"),
        ),
        beside(
            "40 2PL items: Stocking-Lord, with a check for drift",
            first_use(lambda: designs, lambda both: ogive.link(*both)),
            lambda: mirt.link(*models, common, common, purify_anchors=True),
        ),
    ]


def run() -> list[Row]:
    binary, graded = ("5,000 × 40, 2PL", 5000, 40, 1), ("2,000 × 25, graded", 2000, 25, 4)
    return statistics(*binary) + statistics(*graded) + scales() + dif()


def run_against_r() -> list[Row]:
    rscript, folder = r_and_data()
    source = folder / "anxiety_responses.csv"
    coding = {"lowest": 1, "extras": ["age", "gender", "education"]}
    ours = first_use(
        lambda: ogive.calibrate(source, "graded", coding=coding, priors="never"),
        lambda fit: fit.model_fit["m2"],
    )
    theirs = float(subprocess.check_output([rscript, "-", source], input=R_C2, text=True))
    return [("PROMIS Anxiety: C2, beside R mirt", 1 / ours, 1 / theirs, "per second", 10.0)]
