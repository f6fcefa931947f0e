"""Scoring recorded responses."""

from typing import Any

from ogive.cohort import Patterns
from ogive.engine.design import Design
from ogive.engine.scores import Scores
from ogive.engine.settings.tables import Table
from ogive.estimation import Posterior
from ogive.io.responses.reading import read_responses
from ogive.irt import Bank, Responses
from ogive.irt.priors import Prior
from ogive.irt.responses import numbers_in


def score(
    bank: Bank | Design,
    responses: Any,
    method: str | None = None,
    prior: Prior | None = None,
    *,
    coding: Table = None,
    report: Table = None,
    bounds: tuple[float, float] | None = None,
    information: str | None = None,
    quadrature: str | None = None,
    points: int | None = None,
    weight: str | None = None,
    tuning: float | None = None,
) -> Scores:
    """Estimate each person's ability from their responses.

    Given a design, each argument changes its own setting, and the rest are the design's.

    Parameters
    ----------
    bank : Bank or Design
        The items.
    responses : path, table or array
        A wide or long table, or an (n, items) array in bank order with NaN for no response.
    method : {"eap", "map", "mle", "wle", "robust", "tcc"}, optional
        By default EAP up to four traits, then MAP.
    prior : Normal, Uniform or Jeffreys, optional
        By default a standard normal. It may hold one prior for each person.
    coding : dict, optional
        How responses are coded: the settings of a design's `[responses]`.
    report : dict, optional
        Further columns, such as a reporting scale: the settings of `[report]`.
    bounds : (float, float), optional
        Limits on the estimate.
    information : {"expected", "observed"}, optional
        Which information gives the SE of a MAP, MLE or WLE; by default the expected.
    quadrature : {"adaptive", "gauss-hermite", "trapezoid"}, optional
        How an EAP is integrated; by default adaptively.
    points : int, optional
        The number of points per trait of a fixed quadrature.
    weight : {"huber", "tukey"}, optional
        The weight function of the robust estimator.
    tuning : float, optional
        That function's constant.

    Returns
    -------
    Scores
        `theta`, `se` and a `status` for each person.

    Examples
    --------
    >>> bank = ogive.Bank([1.0, 1.0], [0.0, 0.0])
    >>> ogive.score(bank, [[1, 0], [1, 1]]).theta.round(1) + 0
    array([[0. ],
           [0.7]])
    """
    settings = {
        "method": method,
        "bounds": bounds,
        "information": information,
        "quadrature": quadrature,
        "points": points,
        "weight": weight,
        "tuning": tuning,
    }
    estimate = {name: value for name, value in settings.items() if value is not None}
    if isinstance(bank, Design):
        # Cuts stay where they are on a new scale.
        cuts = bank.stop.as_abilities(bank.classifier) if report else None
        design = bank.changed(final=estimate, responses=coding, report=report, stop=cuts)
    else:
        shared = prior if prior and prior.people is None else None
        design = Design(
            bank, prior=shared, estimate=estimate or None, responses=coding, report=report
        )
    return design.score(responses_for(design, responses), prior)


def posterior(bank: Bank | Design, responses: Any, prior: Prior | None = None) -> Posterior:
    """Each person's posterior distribution of ability.

    Parameters
    ----------
    bank : Bank or Design
        The items. A design also gives the prior and the response coding.
    responses : path, table or array
        As for `score`.
    prior : Normal, Uniform or Jeffreys, optional
        By default the design's, or a standard normal.

    Returns
    -------
    Posterior
        Its `interval(level)` gives credible intervals, and `spread(point)` the RMS distance.

    Examples
    --------
    >>> bank = ogive.Bank([1.0, 1.5, 2.0], [1.0, 0.0, -1.0])
    >>> ogive.posterior(bank, [[1, 1, 0]]).interval(0.9).shape
    (1, 1, 2)
    """
    design = bank if isinstance(bank, Design) else Design(bank)
    answers = responses_for(design, responses)
    prior = design.prior_for(len(answers), prior, None if prior else design.groups_in(answers))
    items, values = answers.block(range(len(answers)))
    values, _ = design.unanswered.scored(design.marking, items, values)
    return Posterior(Patterns(design.bank, prior, items, values, items.shape[1], items.shape[1]))


def responses_for(design: Design, source: Any) -> Responses:
    """Responses from any source, in the design's codes."""
    if isinstance(source, list | tuple):
        source = numbers_in(source)
    return read_responses(source, design.bank, design.file_coding)
