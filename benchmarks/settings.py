"""Every documented setting alone on one bank, by processor time, beside the plain design."""

from time import process_time

import numpy as np

import ogive
from benchmarks.designs import AREAS, LENGTH, generated_bank, with_times
from benchmarks.timing import rate
from ogive.rules.selection.settings import CRITERIA

ITEMS = 600
BLUEPRINT = [{"exactly": LENGTH}, {"per": "area", "min": 5}]
SETTINGS = {
    "prior": [{"type": "uniform"}, {"type": "jeffreys"}],
    "estimate": [
        *({"method": method} for method in ("map", "mle", "wle", "robust")),
        {"bounds": [-4, 4]},
        {"method": "map", "information": "observed"},
        {"quadrature": "gauss-hermite"},
        {"quadrature": "trapezoid"},
    ],
    "final": [{"method": "wle"}],
    "select": [
        *({"criterion": criterion} for criterion in CRITERIA),
        {"criterion": "kl", "region": "logit"},
        {"randomesque": 5},
        {"opening": ["1", "2", "3"]},
        {"start": 1},
    ],
    "stop": [
        # None of these is met, so that every test is as long as the plain one.
        *(
            {rule: 1e-9}
            for rule in ("se", "theta_change", "se_change", "min_information", "min_gain")
        ),
        {"seconds": 1e6, "seconds_per_item": 1},
        {"cuts": [0]},
        {"cuts": [0], "classify": "sprt", "delta": 0.1},
    ],
    "exposure": [
        {"max_rate": 0.25},
        {"max_rate": 0.25, "bands": [-1, 0, 1]},
        {"max_rate": 0.25, "method": "sympson-hetter"},
    ],
    "content": [{"attribute": "area", "proportions": AREAS}, {"constraints": BLUEPRINT}],
    "trial": [{"count": 5}],
    "report": [
        {"scale": "t", "percentile": True},
        {"expected_score": True},
        {"interval": 0.95},
        {"person_fit": True},
    ],
}


def with_trial_items(bank, count=20):
    return ogive.Bank(
        np.pad(bank.slopes, ((0, count), (0, 0))),
        np.pad(bank.intercepts, ((0, count), (0, 0)), constant_values=np.nan),
        lower=np.pad(bank.lower, (0, count)),
        models=[*bank.models, *["trial"] * count],
    )


def speed(bank, span=0.2, **tables):
    tables["stop"] = {"max_items": LENGTH} | tables.get("stop", {})
    design = ogive.Design(with_trial_items(bank) if "trial" in tables else bank, **tables)
    fewest = 20_000 if design.exposure.follows_counts else 1  # A small study is all small blocks.
    return fewest * rate(lambda n: ogive.simulate(design, n * fewest, seed=1), span, process_time)


def run():
    bank = with_times(generated_bank(ITEMS))
    plain = speed(bank)
    for table, each in SETTINGS.items():
        for settings in each:
            stated = ", ".join(f"{key} = {value}" for key, value in settings.items())
            yield (
                f"`[{table}] {stated:.60}`",
                speed(bank, **{table: settings}),
                plain,
                "tests/s",
                0.1,
            )
