"""The designs that a comparison makes for itself: sweeps of settings, and a fixed form."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np

from ogive._core.errors import InputError, prefixed
from ogive.engine.design import Design
from ogive.engine.examinees import Examinees
from ogive.simulation.forms import assemble
from ogive.simulation.study import Study

Changes = Mapping[str, Any]

#: A comparison holds a batch of tests for each design, and reports on every pair of them.
MOST_DESIGNS = 500

_PILOT = 2000
_CLASSIFYING = {"cuts", "cuts_on", "labels", "trait", "classify", "alpha", "beta", "delta"}


def sweep(
    designs: Mapping[str, Callable[[Changes], Design]], vary: Mapping[str, Sequence[Any]]
) -> dict[str, Design]:
    """Each design at every combination of the values, named after them."""
    for name, values in vary.items():
        if isinstance(values, str) or not isinstance(values, Iterable) or not len(values):
            raise InputError(f"{name} is to vary over {values!r}, but needs a list of values.")
    if (count := len(designs) * prod(map(len, vary.values()))) > MOST_DESIGNS:
        many = f"{count:,}" if count < 10**12 else "over a trillion"
        raise InputError(
            f"the comparison has {many} designs, and the limit is {MOST_DESIGNS}. Vary fewer "
            "settings at a time: runs with the same seed use the same simulees."
        )
    variants: dict[str, Design] = {}
    for (base, make), values in product(designs.items(), product(*vary.values())):
        changes = dict(zip(vary, values, strict=True))
        words = [f"{name}={value}" for name, value in changes.items()]
        name = " ".join([base, *words] if len(designs) > 1 or not words else words)
        if name in variants:
            raise InputError(f"{name} comes twice in the comparison.")
        with prefixed(f"{name}:"):
            variants[name] = make(changes)
    return variants


def fixed_form(
    design: Design, people: Examinees, length: int | None, run: Callable[[Examinees], Study]
) -> Design:
    """The best form for these people, by default as long as the design's tests are on average."""
    drawn_alike = people.theta is None and not (people.recorded or people.population.people)
    pilot = people.part(range(min(len(people), _PILOT))) if drawn_alike else people
    if length is None and (design.stopping_rules or design.stop.seconds):
        items = run(pilot).items
        length = max(1, round(design.bank.scored[items[items >= 0]].sum() / len(pilot)))
    theta = pilot.true_theta()
    if pilot.recorded and pilot.theta is None:
        theta = design.score(pilot.recorded, pilot.prior).theta
    theta = theta[np.isfinite(theta).all(axis=1)]
    order = assemble(design, theta, length)
    length = len(order)
    classifying = {k: v for k, v in design.stop.given().items() if k in _CLASSIFYING}
    return design.replace(
        select={"criterion": "fixed", "order": order},
        stop={"min_items": length, "max_items": length, **classifying},
        exposure=None,
        multistage=None,
        content=design.content if design.content.proportions else None,
    )
