"""How often each test of fit or DIF rejects at the 5% level, when the model is true.

python -m benchmarks.error_rates
"""

import numpy as np

import ogive

REPLICATIONS = 60


def bank_of(rng, items, steps):
    slopes = rng.uniform(1, 2.2, (items, 1))
    thresholds = rng.normal(size=(items, 1)) * 0.8 + np.linspace(-1, 1, steps + 2)[1:-1] * 1.5
    return ogive.Bank(slopes, -slopes * thresholds, models="graded" if steps > 1 else "logistic")


def responses(rng, bank, theta):
    above = bank.probabilities(theta).cumsum(axis=2)[:, :, :-1]
    return (rng.random((*above.shape[:2], 1)) > above).sum(axis=2).astype(float)


def adaptive_log(rng, bank, theta):
    """Only the responses to the 15 items that an adaptive test would give."""
    full = responses(rng, bank, theta)
    design = ogive.Design(bank, select={"randomesque": 8}, stop={"max_items": 15})
    given = ogive.simulate(design, responses=full, seed=int(rng.integers(1000))).items
    log = np.full(full.shape, np.nan)
    np.put_along_axis(log, given, np.take_along_axis(full, given, axis=1), axis=1)
    return log


def p_values(items, steps, people, sample):
    """By statistic. The two groups' means are half an SD apart."""
    rng, found = np.random.default_rng(1), {}
    for _ in range(REPLICATIONS):
        group = np.arange(people) % 2
        answers = sample(rng, bank_of(rng, items, steps), rng.normal(group / 2 - 0.25))
        fit = ogive.calibrate(answers, "graded", group=group)
        for name in ("s_x2_p", "lm_p", "dif_p", "dif_uniform_p", "dif_nonuniform_p"):
            found.setdefault(name, []).extend(fit.items.get_column(name, default=[]))
        found.setdefault("m2_p", []).append(fit.model_fit.to_dict()["p"])
    return {name: np.array(values, float) for name, values in found.items()}


def main():
    cases = {
        "20 2PL items, 1,000 people": (20, 1, 1000, responses),
        "8 graded items, 600 people": (8, 4, 600, responses),
        "15 of 60 2PL items adaptively, 2,000 people": (60, 1, 2000, adaptive_log),
    }
    print("| Data | S-X² | LM | DIF | Uniform | Non-uniform | M2 or C2 |\n|---|" + "--:|" * 6)
    for name, case in cases.items():
        known = (p[np.isfinite(p)] for p in p_values(*case).values())
        rates = (f"{(p < 0.05).mean():.1%}" if len(p) else "" for p in known)
        print("|", name, "|", " | ".join(rates), "|", flush=True)


if __name__ == "__main__":
    main()
