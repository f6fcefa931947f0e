"""Exact evaluation of a multistage design, by recursion on sum scores (Lim, Davey and Wells, 2021).

Where routing and scoring depend on sums alone, one response pattern can stand for all that have
its route and sum. The engine itself routes and scores those patterns, and Lord and Wingersky's
recursion gives their probabilities.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ogive._core.arrays import Floats, Ints
from ogive._core.draws import examinee_keys
from ogive._core.errors import InputError
from ogive._core.views import Viewable
from ogive.cohort import Cohort
from ogive.engine import step
from ogive.engine.decisions import Decider, Ending
from ogive.engine.design import Design
from ogive.engine.examinees import abilities_from
from ogive.irt.sum_scores import lord_wingersky
from ogive.rules.multistage.routing import ROUTE, Routing
from ogive.rules.stopping.classification import BySprt
from ogive.rules.stopping.reasons import CONTINUES

_MOST_POINTS = 10_000


@dataclass(frozen=True)
class PopulationResults:
    """An evaluation's figures, averaged over the design's prior.

    Attributes
    ----------
    bias, rmse : float
    route_shares : dict
        The share of people who take each route.
    accuracy : float or None
        With `[stop] cuts`, the share who are placed in their true class.

    Examples
    --------
    >>> bank = ogive.read_bank({"b": [0, -1, 1], "module": ["1", "2E", "2H"]})
    >>> round(ogive.evaluate(ogive.Design(bank, multistage={})).overall.route_shares["1-2E"], 3)
    0.5
    """

    bias: float
    rmse: float
    route_shares: dict[str, float]
    accuracy: float | None


@dataclass(frozen=True, eq=False, repr=False)
class ExactEvaluation(Viewable):
    """A multistage design's exact results at each true ability. `evaluate` makes it.

    Attributes
    ----------
    theta : (n,) array
    mean, bias, sem, rmse : (n,) arrays
        The score's mean, that less θ, its standard deviation, and its root mean squared error.
    route_shares : dict of (n,) arrays
        The probability of each route.
    accuracy : (n,) array or None
        With `[stop] cuts`, the probability of the true class.
    overall : PopulationResults

    Examples
    --------
    >>> bank = ogive.read_bank({"b": [0, -1, 1], "module": ["1", "2E", "2H"]})
    >>> ogive.evaluate(ogive.Design(bank, multistage={})).to_frame().columns
    ['theta', 'mean', 'bias', 'sem', 'rmse', 'route_1-2E', 'route_1-2H']
    """

    theta: Floats
    mean: Floats
    bias: Floats
    sem: Floats
    rmse: Floats
    route_shares: dict[str, Floats]
    accuracy: Floats | None
    overall: PopulationResults

    def __repr__(self) -> str:
        return (
            f"<Evaluation at {len(self.theta):,} abilities: RMSE {self.overall.rmse:.3f} overall>"
        )


def evaluate(design: Design, theta: ArrayLike | None = None) -> ExactEvaluation:
    """Bias, SEM, route shares and classification accuracy of a multistage design, exactly.

    Routing and scoring must depend on sums alone: by `routing = "number-right"` and the method
    `tcc`, or under the Rasch or partial credit model. Everyone is taken to answer every item.

    Parameters
    ----------
    design : Design
    theta : array, optional
        The true abilities; by default 81, to four SDs either side of the prior's mean.

    Returns
    -------
    ExactEvaluation

    Examples
    --------
    >>> bank = ogive.read_bank({"b": [0, -1, 1], "module": ["1", "2E", "2H"]})
    >>> ogive.evaluate(ogive.Design(bank, multistage={}), [0.0]).route_shares["1-2H"]
    array([0.5])
    """
    routing, prior = _checked_routing(design), design.prior
    usual = prior.mean[0] + prior.widest * np.arange(-40, 41) / 10
    asked = usual if theta is None else abilities_from(theta, 1)[:, 0]
    if len(asked) > _MOST_POINTS:
        raise InputError(f"theta has {len(asked):,} values; at most {_MOST_POINTS:,}.")
    nodes, weights = _population_rule(design)
    points, own, rest = np.concatenate([asked, nodes]), slice(len(asked)), slice(len(asked), None)
    bias, square, right = np.zeros((3, len(points)))
    shares = {route: np.zeros(len(points)) for route in routing.panel.routes}
    for route, scores, classes, chances in _outcomes(design, routing, points):
        errors = scores - points[:, None]
        bias, square = bias + (chances * errors).sum(1), square + (chances * errors**2).sum(1)
        shares[route] = shares.get(route, 0) + chances.sum(axis=1)
        if design.classifier:
            true = np.array(design.stop.classes)[
                design.classifier.cuts.searchsorted(points, "right")
            ]
            right += (chances * (classes == true[:, None])).sum(axis=1)
    overall = PopulationResults(
        float(weights @ bias[rest]),
        float(np.sqrt(weights @ square[rest])),
        {route: float(weights @ share[rest]) for route, share in shares.items()},
        float(weights @ right[rest]) if design.classifier else None,
    )
    return ExactEvaluation(
        asked,
        asked + bias[own],
        bias[own],
        np.sqrt(np.maximum(square - bias**2, 0))[own],
        np.sqrt(square[own]),
        {route: share[own] for route, share in shares.items()},
        right[own] if design.classifier else None,
        overall,
    )


def _checked_routing(design: Design) -> Routing:
    bank, pool, routing = design.bank, design.pool, design.routing
    if not routing or len(bank.traits) > 1:
        raise InputError(
            "exact evaluation is for a [multistage] design in one trait. Simulate this one."
        )
    is_rasch = (
        set(np.array(bank.models)[pool]) <= {"logistic", "partial_credit"}
        and np.ptp(bank.slopes[pool]) == 0
        and np.ptp(np.r_[0, bank.lower[pool], 1 - bank.upper[pool]]) == 0
    )
    by_sums = ("tcc", *(("eap", "map", "mle", "wle") if is_rasch else ()))
    early = design.stopping_rules if design.multistage.stop_early else ()
    steers = routing.router.uses_estimates or early
    obstacles = {
        'Set [final] method = "tcc"': design.final.method not in by_sums,
        'Set [estimate] method = "tcc"' + ', or routing = "number-right"' * (not early): (
            steers and design.estimate.method not in by_sums
        ),
        'Set classify = "interval"': isinstance(design.classifier, BySprt) and not is_rasch,
        "Stop early only by se or cuts": any(r.reason not in ("se", "classified") for r in early),
    }
    if advice := [fix for fix, applies in obstacles.items() if applies]:
        raise InputError(
            "exact evaluation needs routing and scoring by sums, and this design looks at which "
            f"items were right. {'. '.join(advice)}. Or else simulate it."
        )
    return routing


def _population_rule(design: Design) -> tuple[Floats, Floats]:
    """Gauss-Legendre panels over the prior, with an edge at each cut, where accuracy jumps."""
    prior = design.prior
    mean, sd = prior.mean[0], prior.widest
    low, high = (mean - 7 * sd, mean + 7 * sd) if prior.is_normal else prior.bounds[:, 0]
    cuts = design.classifier.cuts if design.classifier else ()
    edges = np.unique(np.clip([*np.linspace(low, high, 29), *cuts], low, high))
    x, w = np.polynomial.legendre.leggauss(8)
    nodes = np.concatenate([a + (b - a) * (x + 1) / 2 for a, b in pairwise(edges)])
    weights = np.outer(np.diff(edges), w).ravel()
    weights *= np.exp(-(((nodes - mean) / sd) ** 2) / 2) if prior.is_normal else 1
    return nodes, weights / weights.sum()


class _RouteOutcomes(NamedTuple):
    """The ways in which tests end on one route, with their `chances` as (points, ways)."""

    route: str
    scores: Floats
    classes: np.ndarray | None
    chances: Floats


def _outcomes(design: Design, routing: Routing, points: Floats) -> Iterator[_RouteOutcomes]:
    tree, bank, firsts = routing.tree, design.bank, len(routing.panel.stages[0])
    sum_chances = {}
    for name, ids in routing.panel.modules.items():
        module = bank.select(ids)
        sum_chances[name] = lord_wingersky(module.probabilities(points), module.categories)

    def take_module(
        cohort: Cohort, node: int, totals: Ints, chances: Floats
    ) -> Iterator[_RouteOutcomes]:
        """`cohort` has a pattern for each of the `totals` so far."""
        name = tree.paths[node][-1]
        before, sums = np.indices((len(cohort), sum_chances[name].shape[1])).reshape(2, -1)
        cohort, totals = cohort.take(before), totals[before] + sums
        _answer(design, cohort, routing.panel.positions[name], sums)
        stopped = step.stop_reasons(design, cohort) != CONTINUES
        destinations = np.where(stopped, -1, cohort.memory[ROUTE])
        for destination in np.unique(destinations).tolist():
            rows = np.flatnonzero(destinations == destination)
            rows = rows[np.argsort(totals[rows], kind="stable")]
            distinct, starts = np.unique(totals[rows], return_index=True)
            each = chances[:, before[rows]] * sum_chances[name][:, sums[rows]]
            part, merged = cohort.take(rows[starts]), np.add.reduceat(each, starts, axis=1)
            if destination < 0:
                yield _RouteOutcomes("-".join(tree.paths[node]), *_scored(design, part), merged)
            else:
                yield from take_module(part, destination, distinct, merged)

    for first in range(firsts):
        cohort = step.begin(design, examinee_keys(0, 0, 1), design.prior, None)
        cohort.memory[ROUTE] = np.array([first], np.int32)
        yield from take_module(
            cohort, first, np.zeros(1, int), np.full((len(points), 1), 1 / firsts)
        )


def _answer(design: Design, cohort: Cohort, items: Ints, sums: Ints) -> None:
    """Record answers to these items that add up to each row's sum."""
    tops = design.bank.categories[items] - 1
    responses = np.clip(sums - (tops.cumsum() - tops)[:, None], 0, tops[:, None]).astype(np.int8)
    given = np.repeat(items[:, None], len(cohort), axis=1)
    for item, response in zip(given[:-1], responses[:-1], strict=True):
        cohort.record(item, response)
    step.record_responses(design, cohort, given[-1], responses[-1])


def _scored(design: Design, cohort: Cohort) -> tuple[Floats, np.ndarray | None]:
    found = step.reported_estimates(design, cohort, design.final)
    if not found.exists.all():
        raise InputError("some sums have no score, so the bias is undefined. Set [final] bounds.")
    if not design.classifier:
        return found.theta[:, 0], None
    columns = Decider(design, design.classifier).columns(cohort, found, Ending(True))
    return found.theta[:, 0], columns["decision"]
