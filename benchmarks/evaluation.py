"""How well a few items predict a model's accuracy on a whole benchmark.

    python -m benchmarks.evaluation [RESPONSES ...]

Models are held out in five folds, and then the strongest fifth is. Without files, three generated
benchmarks are used, of which two do not fit one trait. `--scale` times a bank of 30,000 items.
"""

import resource
import sys
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np

import ogive

LENGTHS = (10, 25, 50, 100, 200)
REPORT = {"accuracy": True, "interval": 0.95}
DRAWS = 200


def generated(kind, models=200, items=800, seed=0):
    """Eight subtasks have abilities of their own; `guessing` adds that, and 5% of wrong keys."""
    rng = np.random.default_rng(seed)
    slopes, ability = rng.lognormal(0.3, 0.5, items), rng.normal(size=(models, 1))
    if kind != "one trait":
        ability = ability + rng.normal(0, 0.7, (models, 8))[:, np.arange(items) % 8]
    logits, floor = slopes * (ability - rng.normal(0, 1.2, items)), 0.0
    if kind == "guessing":
        logits[:, : items // 20] *= -0.5
        floor = 0.25
    return (rng.random(logits.shape) < floor + (1 - floor) / (1 + np.exp(-logits))).astype(float)


def recorded(path):
    responses = ogive.read_responses(path)
    matrix = responses.matrix(range(len(responses)))
    return np.where(matrix < 0, np.nan, matrix)


def fixed_subset(design, length):
    """The items with the most information on average over the population."""
    theta = np.random.default_rng(0).normal(design.prior.mean, design.prior.sd, (500, 1))
    best = np.argsort(-design.bank.information(theta).mean(axis=0))[:length]
    return {"criterion": "fixed", "order": [design.bank.ids[item] for item in best]}


def outcome(design, answers, select, stop):
    """For each model: the error, whether the interval held, the length, and any caution."""
    study = ogive.simulate(
        design.replace(select=select, stop=stop, report=REPORT), responses=answers, seed=1
    )
    report, truth = study.scores.report, np.nanmean(answers, axis=1)
    held = (report["accuracy_lower"] <= truth) & (truth <= report["accuracy_upper"])
    lengths = (study.responses >= 0).sum(axis=1)
    return np.array([report["accuracy"] - truth, held, lengths, report["accuracy_caution"] != ""])


def sampling_error(answers, length):
    """The mean error of the plain share right among random items."""
    rng, truth = np.random.default_rng(0), np.nanmean(answers, axis=1)
    draws = (rng.choice(answers.shape[1], length, replace=False) for _ in range(DRAWS))
    return np.mean([np.abs(np.nanmean(answers[:, items], axis=1) - truth) for items in draws])


def table(name, answers):
    folds, truth = np.random.default_rng(0).permutation(len(answers)) % 5, np.nanmean(answers, 1)
    splits = {
        "five folds": [folds == fold for fold in range(5)],
        "strongest fifth": [truth > np.quantile(truth, 0.8)],
    }
    for split, masks in splits.items():
        fits = [(ogive.calibrate(answers[~out]).design, answers[out]) for out in masks]
        print(f"\n{name}, {split}: mean error (coverage)")
        print("| Items | accuracy | Default | Fixed subset | Random sample |")
        for length in LENGTHS:
            cells = []
            for select in ({"criterion": "accuracy"}, {}, None):
                chosen = [
                    select if select is not None else fixed_subset(d, length) for d, _ in fits
                ]
                stop = {"max_items": length}
                runs = [outcome(*fit, each, stop) for fit, each in zip(fits, chosen, strict=True)]
                errors, held, *_ = np.hstack(runs)
                cells.append(f"{np.abs(errors).mean():.4f} ({held.mean():.0%})")
            random = sampling_error(np.vstack([out for _, out in fits]), length)
            print(f"| {length} | {' | '.join(cells)} | {random:.4f} |")
        runs = [outcome(*fit, {"criterion": "accuracy"}, {"accuracy_margin": 0.05}) for fit in fits]
        errors, held, lengths, cautioned = np.hstack(runs)
        print(
            f"Stopping at ±0.05: {lengths.mean():.0f} items, error {np.abs(errors).mean():.4f}, "
            f"bias {errors.mean():+.4f}, coverage {held.mean():.0%}, "
            f"cautions {cautioned.mean():.0%}"
        )


def scale():
    answers = generated("subtasks", 400, 30_000).astype(np.int8)
    start = process_time()

    def show(job):
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(f"{job}: {process_time() - start:.0f} s, {peak:.2f} GiB", flush=True)

    fit = ogive.calibrate(answers)
    design = fit.design
    show("Calibrating 400 × 30,000")
    with TemporaryDirectory() as folder:
        ogive.write_calibration(fit, folder)
    show("With the folder written")
    for select, stop in (
        ({}, {}),
        ({"criterion": "accuracy"}, {}),
        ({"criterion": "accuracy"}, {"accuracy_margin": 0.001}),
    ):
        session, times = design.replace(select=select, stop=stop | {"max_items": 100}).start(1), []
        while session.item:
            response, start = answers[0, design.bank.position(session.item)], process_time()
            session = session.answer(session.item, int(response))
            times.append(process_time() - start)
        print(f"One step with {select | stop}: {1000 * np.median(times):.2f} ms")


if __name__ == "__main__":
    if sys.argv[1:] == ["--scale"]:
        scale()
    elif sys.argv[1:]:
        for path in sys.argv[1:]:
            table(path, recorded(path))
    else:
        for kind in ("one trait", "subtasks", "guessing"):
            table(kind, generated(kind))
