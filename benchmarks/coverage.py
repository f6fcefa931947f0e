"""How well intervals cover on banks that were calibrated from small pilots.

`python -m benchmarks.coverage [BANKS [ROW…]]` prints the table in docs/calibration.md. For each
pilot and each distribution of true parameters it draws BANKS banks, calibrates each at the
defaults, and gives the resulting design to 2,000 new people whose answers follow the true items.
Their abilities are on the true scale, so the pilot's error in its own origin and unit counts too.
That error is spread evenly over its sampling distribution, which takes fewer banks than chance.
"""

import sys
from typing import NamedTuple

import numpy as np
from scipy.special import expit
from scipy.stats import chi2, norm

import ogive

NEW_PEOPLE, EQUAL_LENGTH = 2000, 15


class Pilot(NamedTuple):
    model: str
    people: int
    items: int
    seen: float = 1.0
    traits: int = 1

    def __str__(self):
        model = self.model.upper() if self.model[0].isdigit() else self.model.capitalize()
        seen = f", each seeing {self.seen:.0%}" * (self.seen < 1)
        traits = f", {self.traits} traits" * (self.traits > 1)
        return f"{model}{traits}, {self.people} × {self.items:,}{seen}"


PILOTS = (
    Pilot("2pl", 100, 250),
    Pilot("2pl", 600, 250, seen=0.3),
    Pilot("3pl", 250, 200),
    Pilot("2pl", 50, 1500),
    Pilot("graded", 100, 100),
    Pilot("2pl", 150, 200, traits=2),
)


def two_humps(rng, count, centres, sd):
    return rng.normal(rng.choice(centres, count), sd)


#: Slopes and difficulties.
SHAPES = {
    "uniform": lambda rng, n: (rng.uniform(0.5, 2.2, n), rng.uniform(-2.5, 2.5, n)),
    "lognormal": lambda rng, n: (rng.lognormal(0.2, 0.35, n), rng.normal(0, 1.1, n)),
    "skewed": lambda rng, n: (0.4 + 1.9 * rng.beta(3, 1.5, n), rng.gamma(3, 0.65, n) - 2),
    "two-humped": lambda rng, n: (
        two_humps(rng, n, [0.8, 1.8], 0.17),
        two_humps(rng, n, [-1.1, 1.1], 0.55),
    ),
}


def trial(pilot, shape, seed, levels, priors):
    """Coverage, promised ÷ real RMSE, and the real RMSE at a fixed length.

    `levels` are the quantiles at which the pilot's mean and variance fall.
    """
    rng, k = np.random.default_rng(seed), pilot.traits
    slopes, difficulties = SHAPES[shape](rng, pilot.items)
    thresholds = difficulties[:, None] + np.zeros(1)
    if pilot.model == "graded":
        steps = rng.uniform(0.4, 1.2, (pilot.items, 4)).cumsum(axis=1)
        thresholds = 0.6 * thresholds + steps - steps.mean(axis=1, keepdims=True)
    lower = rng.uniform(0.1, 0.3, (pilot.items, 1)) * (pilot.model == "3pl")
    trait = np.arange(pilot.items) % k

    def abilities(people):
        return rng.multivariate_normal(np.zeros(k), 0.5 + 0.5 * np.eye(k), people)

    def respond(theta):
        logits = slopes[:, None] * (theta[:, trait, None] - thresholds)
        chances = lower + (1 - lower) * expit(logits)
        return (rng.random((len(theta), pilot.items, 1)) < chances).sum(axis=2).astype(float)

    theta, n = abilities(pilot.people), pilot.people
    mean, variance = norm.ppf(levels[0]) / np.sqrt(n), chi2.ppf(levels[1], n - 1) / n
    answers = respond(mean + np.sqrt(variance) * (theta - theta.mean(axis=0)) / theta.std(axis=0))
    answers[rng.random(answers.shape) > pilot.seen] = np.nan
    traits = {f"t{t}": list(np.flatnonzero(trait == t) + 1) for t in range(k)} if k > 1 else None
    fit = ogive.calibrate(answers, pilot.model, traits=traits, priors=priors, standard_errors=False)
    answers = respond(theta := abilities(NEW_PEOPLE))
    for column, item in enumerate(fit.bank.ids):  # A category that the pilot never used is merged.
        if recode := fit.coding.recode.get(item):
            answers[:, column] = [recode.get(str(int(code)), np.nan) for code in answers[:, column]]
    answers = np.minimum(answers, fit.bank.categories - 1)
    design = fit.design.replace(responses=None)
    real = ogive.simulate(design, responses=answers, theta=theta)
    promised = ogive.simulate(design, examinees=NEW_PEOPLE, seed=seed)
    fixed = design.replace(stop={"max_items": EQUAL_LENGTH * k})
    return (
        np.mean(np.abs(real.theta - theta) <= 1.96 * real.se),
        rmse(promised) / rmse(real),
        rmse(ogive.simulate(fixed, responses=answers, theta=theta)),
    )


def rmse(study):
    return np.sqrt(np.mean((study.theta - study.true_theta) ** 2))


def main(banks=8, *rows):
    print("| Pilot | True parameters | Coverage | Promised ÷ real RMSE | RMSE at equal length |")
    print("|---|---|--:|--:|--:|")
    for row in rows or range(len(PILOTS)):
        pilot = PILOTS[row]
        for column, shape in enumerate(SHAPES):
            seeds = 10_000 * row + 1000 * column + np.arange(banks)
            levels = (np.arange(banks) + 0.5) / banks
            draws = [
                *zip(
                    seeds.tolist(),
                    np.c_[levels, np.random.default_rng(row).permutation(levels)],
                    strict=True,
                )
            ]
            ours, plain = (
                np.mean([trial(pilot, shape, *draw, priors) for draw in draws], axis=0)
                for priors in ("auto", "needed")
            )
            figures = zip(ours, plain, (".1%", ".2f", ".3f"), strict=True)
            cells = [f"{new:{form}} ({old:{form}})" for new, old, form in figures]
            print("|", " | ".join([str(pilot), shape, *cells]), "|", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
