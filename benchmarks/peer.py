"""PyPI's `mirt`, the fastest peer, set up on the same banks and otherwise at its defaults."""

import numpy as np
from mirt import models
from mirt.cat import CATEngine, ContentArea, ContentBlueprint, MCATEngine, SympsonHetter

LENGTH = 30


def model_of(bank):
    if len(bank.traits) > 1:
        model = models.MultidimensionalModel(len(bank), len(bank.traits))
        model.set_parameters(slopes=bank.slopes, intercepts=bank.intercepts[:, 0])
    else:
        a = bank.slopes[:, 0]
        given = {"discrimination": a, "difficulty": -bank.intercepts[:, 0] / a}
        guesses = bank.lower.any()
        model = (models.ThreeParameterLogistic if guesses else models.TwoParameterLogistic)(len(a))
        model.set_parameters(**given, **({"guessing": bank.lower} if guesses else {}))
    model._is_fitted = True
    return model


def engine(bank, **settings):
    kind = MCATEngine if len(bank.traits) > 1 else CATEngine
    return kind(model_of(bank), min_items=LENGTH, max_items=LENGTH, seed=1, **settings)


def simulation(bank, **settings):
    """A function that runs a number of tests."""
    cat = engine(bank, **settings)

    def run(count):
        theta = np.random.default_rng(1).standard_normal((count, len(bank.traits)))
        results = cat.run_batch_simulation(theta if theta.shape[1] > 1 else theta[:, 0])
        assert all(len(result.items_administered) == LENGTH for result in results)

    return run


def counterpart(key, bank, shares):
    """`simulation` of a row of `designs.ROWS`, or None where the peer has no such design."""
    areas = np.array(bank.attribute("area"))
    counts = {name: round(share * LENGTH) for name, share in shares.items()}
    blueprint = [
        ContentArea(name, set(np.flatnonzero(areas == name).tolist()), count, count)
        for name, count in counts.items()
    ]
    a_optimal = {"item_selection": "A-optimality"}
    settings = {
        "plain": {},
        "content": {"content_constraint": ContentBlueprint(blueprint)},
        "exposure": {"exposure_control": SympsonHetter(target_rate=0.25, seed=1)},
        "three": a_optimal,
        "four": a_optimal,
        "bounds": a_optimal,  # Its grid always ends at ±4.
        "map": a_optimal | {"scoring_method": "MAP"},
        "variance": {"item_selection": "Bayesian"},
    }
    return simulation(bank, **settings[key]) if key in settings else None
