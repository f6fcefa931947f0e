"""How well a few items predict a model's accuracy on a whole benchmark.

    python -m benchmarks.evaluation [RESPONSES ...]

Models are held out in five folds, drawn three times, and then the strongest fifth is. Without
files, three generated benchmarks of each kind are used. `--scale` times a bank of 30,000 items.
"""

import resource
import sys
import warnings
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np

import ogive

LENGTHS = (10, 25, 50, 100, 200)
REPORT = {"accuracy": True, "interval": 0.95}
AIMED = {"criterion": "accuracy"}
SEEDS, DRAWS = range(3), 200
KINDS = {
    "One trait": {},
    "One trait, with guessing and 5% of keys wrong": {"guessing": True},
    "Eight subtasks with abilities of their own": {"subtasks": True},
    "The same, with guessing and 5% of keys wrong": {"subtasks": True, "guessing": True},
    "Eight subtasks, and only 40 models": {"subtasks": True, "models": 40},
    "Eight subtasks, and 500 models": {"subtasks": True, "models": 500},
    "Fifteen families of models": {"families": True},
    "Skewed abilities, and three further skills": {"skewed": True},
}


def generated(
    seed, models=200, items=800, subtasks=False, guessing=False, families=False, skewed=False
):
    rng = np.random.default_rng(seed)
    slopes, ability = rng.lognormal(0.3, 0.5, items), rng.normal(size=(models, 1))
    if skewed:
        ability = 1.4 - rng.gamma(2, 0.7, (models, 1))
        ability = ability + rng.normal(0, 0.2, (models, 3)) @ rng.normal(size=(3, items))
    if subtasks:
        ability = ability + rng.normal(0, 0.7, (models, 8))[:, np.arange(items) % 8]
    if families:
        shared = rng.normal(0, 0.7, (15, 1)) + rng.normal(0, 0.6, (15, items))
        ability = 0.7 * ability + shared[rng.integers(15, size=models)]
    logits, floor = slopes * (ability - rng.normal(0, 1.2, items)), 0.25 * guessing
    if guessing:
        logits[:, : items // 20] *= -0.5
    return (rng.random(logits.shape) < floor + (1 - floor) / (1 + np.exp(-logits))).astype(float)


def recorded(path):
    responses = ogive.read_responses(path)
    matrix = responses.matrix(range(len(responses)))
    return np.where(matrix < 0, np.nan, matrix)


def held_out(answers, out):
    """The design from the other models, and these models' answers."""
    return ogive.calibrate(answers[~out], standard_errors=False).design, answers[out]


def folds(answers, seed, count=5):
    numbers = np.random.default_rng(seed).permutation(len(answers)) % 5
    return [held_out(answers, numbers == fold) for fold in range(count)]


def strongest(answers):
    truth = np.nanmean(answers, axis=1)
    return [held_out(answers, truth > np.quantile(truth, 0.8))]


def fixed_subset(design, length):
    """The items with the most information on average over the population."""
    theta = np.random.default_rng(0).normal(design.prior.mean, design.prior.sd, (500, 1))
    best = np.argsort(-design.bank.information(theta).mean(axis=0))[:length]
    return {"criterion": "fixed", "order": [design.bank.ids[item] for item in best]}


def outcome(fits, select, **stop):
    """For each model or pair of models: errors, whether intervals held, lengths and cautions."""
    found = {}
    for design, answers in fits:
        chosen = fixed_subset(design, stop["max_items"]) if select == "fixed" else select
        design = design.replace(select=chosen, stop=stop, report=REPORT)
        study, truth = ogive.simulate(design, responses=answers, seed=1), np.nanmean(answers, 1)
        report, seen = study.scores.report, np.full(answers.shape, np.nan)
        rows, steps = np.nonzero(study.responses >= 0)
        seen[rows, study.items[rows, steps]] = study.responses[rows, steps]
        pairs = ogive.compare_models(design, seen)
        gaps = (truth[:, None] - truth)[np.triu_indices(len(truth), 1)]
        for name, values in {
            "error": report["accuracy"] - truth,
            "se": report["accuracy_se"],
            "held": within(truth, report["accuracy_lower"], report["accuracy_upper"]),
            "pairs": within(gaps, pairs["lower"].to_numpy(), pairs["upper"].to_numpy()),
            "length": np.isfinite(seen).sum(axis=1),
            "caution": report["accuracy_caution"] != "",
        }.items():
            found[name] = np.append(found.get(name, []), values)
    return {name: each.mean() for name, each in (found | {"size": abs(found["error"])}).items()}


def within(truth, lower, upper):
    return (lower - 1e-9 <= truth) & (truth <= upper + 1e-9)


def cell(found):
    return f"{100 * found['size']:.2f} ({found['held']:.0%})"


def sampling_error(fits, length):
    """The mean error of the plain share right among random items."""
    answers = np.vstack([out for _, out in fits])
    rng, truth = np.random.default_rng(0), np.nanmean(answers, axis=1)
    draws = (rng.choice(answers.shape[1], length, replace=False) for _ in range(DRAWS))
    errors = [np.abs(np.nanmean(answers[:, items], axis=1) - truth) for items in draws]
    return f"{100 * np.mean(errors):.1f}"


def by_length(answers):
    splits = {
        "Five folds": [fit for seed in SEEDS for fit in folds(answers, seed)],
        "Strongest fifth": strongest(answers),
    }
    for split, fits in splits.items():
        print(f"\n{split}: mean error in points (coverage)")
        print("| Items | accuracy | Default | Fixed subset | Random sample | Differences held |")
        for length in LENGTHS:
            runs = [outcome(fits, select, max_items=length) for select in (AIMED, {}, "fixed")]
            cells = *map(cell, runs), sampling_error(fits, length), f"{runs[0]['pairs']:.0%}"
            print(f"| {length} | {' | '.join(cells)} |", flush=True)
        for margin in (0.05, 0.03):
            found = outcome(fits, AIMED, accuracy_margin=margin)
            print(
                f"Stopping at ±{margin}: {found['length']:.0f} items, error {cell(found)}, "
                f"bias {100 * found['error']:+.2f}, cautions {found['caution']:.0%}"
            )


def by_kind():
    print("50 items: mean error in points (coverage). One fold in five, then the strongest fifth")
    print("| Benchmark" + 2 * " | accuracy | Default | Random sample | Differences held" + " |")
    for kind, shape in KINDS.items():
        benchmarks, cells = [generated(seed, **shape) for seed in SEEDS], []
        count = -(-200 // len(benchmarks[0]))  # of the folds, so that 120 models or more are tested
        for fits in (
            [fit for seed in SEEDS for fit in folds(benchmarks[seed], seed, count)],
            [fit for answers in benchmarks for fit in strongest(answers)],
        ):
            runs = [outcome(fits, select, max_items=50) for select in (AIMED, {})]
            cells += [*map(cell, runs), sampling_error(fits, 50), f"{runs[0]['pairs']:.0%}"]
        print(f"| {kind} | {' | '.join(cells)} |", flush=True)


def scale():
    answers = generated(0, 400, 30_000, subtasks=True).astype(np.int8)
    start = process_time()

    def show(job):
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(f"{job}: {process_time() - start:.0f} s, {peak:.2f} GiB", flush=True)

    fit = ogive.calibrate(answers)
    show("Calibrating 400 × 30,000")
    design = fit.design
    show("With the design")
    with TemporaryDirectory() as folder:
        ogive.write_calibration(fit, folder)
    show("With the folder written")
    for select, stop in (({}, {}), (AIMED, {}), (AIMED, {"accuracy_margin": 0.001})):
        session, times = design.replace(select=select, stop=stop | {"max_items": 100}).start(1), []
        while session.item:
            response, start = answers[0, design.bank.position(session.item)], process_time()
            session = session.answer(session.item, int(response))
            times.append(process_time() - start)
        print(f"One step with {select | stop}: {1000 * np.median(times):.2f} ms")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*accuracy is in doubt")
    if sys.argv[1:] == ["--scale"]:
        scale()
    elif sys.argv[1:]:
        for path in sys.argv[1:]:
            by_length(recorded(path))
    else:
        by_kind()
