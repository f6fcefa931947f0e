"""After warming up, no answers may call for a kernel or a module that is not yet loaded."""

import random
import subprocess
import sys
from pathlib import Path

import pytest
from numba.extending import is_jitted

import ogive
from ogive.service.sessions import scoring as scoring
from ogive.service.storage.records import Estimate
from ogive.service.warmup import warm
from tests.oracle import random_bank

#: Traits, and tables. The banks are steep, so that the estimators' fallbacks are needed.
DESIGNS = {
    "eap": (1, {"report": {"percentile": True, "person_fit": True}}),
    "mle": (1, {"estimate": {"method": "mle"}, "final": {"method": "wle"}}),
    "cuts": (1, {"stop": {"cuts": [0.2], "max_items": 15}, "report": {"interval": 0.9}}),
    "several": (2, {"estimate": {"method": "map"}, "final": {"method": "eap"}}),
}


@pytest.mark.parametrize("name", DESIGNS)
def test_nothing_is_left_to_compile(name):
    # In this process, other tests would have done the warming.
    command = [sys.executable, "-m", "tests.service.test_warmup", name]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert run.stdout == "set()\n", run.stderr


def loaded():
    ours = [module for name, module in sys.modules.items() if name.startswith("ogive.")]
    kernels = {value for module in ours for value in vars(module).values() if is_jitted(value)}
    return {*sys.modules, *((k.__name__, signature) for k in kernels for signature in k.signatures)}


def answer_wildly(design):
    bank, draws = design.bank, random.Random(1)

    def respond(item):
        top = int(bank.categories[bank.position(item)]) - 1
        return None if draws.random() < 0.1 else top * (draws.random() < chance)

    for seed, chance in enumerate((0, 0.2, 0.5, 0.8, 1) * 2):  # noqa: B007
        session = design.run(respond, seed, seen=draws.sample(bank.ids, 4 * seed))
        ogive.Session.start(design, seed, avoid=bank.ids[: 7 * seed]).run(respond)
        Estimate.of(ogive.Session.from_json(design, session.to_json()))
        scoring.score(design, [(item, respond(item)) for item in bank.ids])


if __name__ == "__main__":
    traits, tables = DESIGNS[sys.argv[1]]
    design = ogive.Design(
        random_bank(1, 60, traits, steep=3), **{"stop": {"max_items": 15}} | tables
    )
    warm(design)
    before = loaded()
    answer_wildly(design)
    print(loaded() - before)
