"""Scores of one or many people."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ogive._core.arguments import checked
from ogive._core.arrays import Floats, Ints, Labels
from ogive._core.errors import InputError
from ogive._core.lazy import lazy
from ogive._core.views import Viewable
from ogive._core.workers import in_order, spans
from ogive.cohort import Patterns, standard_errors
from ogive.engine.base import BaseDesign
from ogive.engine.decisions import Decider, Ending
from ogive.engine.settings.report import Columns
from ogive.estimation import STATUSES, Estimates, Estimator
from ogive.irt import Responses
from ogive.irt.bank import trait_columns
from ogive.irt.priors import Prior

_SCORED_AT_ONCE = 2**18  # answers


@dataclass(eq=False, repr=False)
class Scores(Viewable):
    """The scores of n people. `score` makes them, and a session and a study hold them.

    Attributes
    ----------
    traits : tuple of str
    theta, se : array of float, (n, traits)
        NaN wherever `status` says that there is no score.
    covariance : array of float, (n, traits, traits)
    status : array of str, (n,)
    report : dict of (n,) arrays
        The columns that the design asks for, such as `decision` or `score`.
    ids, extras
        The people's ids and further columns, if their responses came with any.

    Examples
    --------
    >>> scores = ogive.score(ogive.Bank([1.0, 1.0], [0.0, 0.0]), [[1, 1], [None, None]])
    >>> scores.status.tolist()
    ['ok', 'no_answers']
    """

    traits: tuple[str, ...]
    theta: Floats
    covariance: Floats
    status_codes: Ints
    report: Columns = field(default_factory=dict)
    ids: Sequence[str] | None = None
    extras: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.theta)

    def __repr__(self) -> str:
        return f"<Scores of {len(self):,} on {', '.join(self.traits)}>"

    @lazy
    def se(self) -> Floats:
        return standard_errors(self.covariance)

    @lazy
    def status(self) -> Labels:
        return np.array(STATUSES)[self.status_codes]

    @checked
    def interval(self, level: float = 0.95) -> Floats:
        """The normal interval, θ ± z·SE.

        Parameters
        ----------
        level : float
            Its coverage, between 0 and 1.

        Returns
        -------
        array of float, (n, traits, 2)

        Examples
        --------
        >>> ogive.score(ogive.Bank([1.0, 1.0], [0.0, 0.0]), [[1, 0]]).interval(0.9).round(1)
        array([[[-1.4,  1.4]]])
        """
        return Estimates(self.theta, self.covariance, self.status_codes).interval(level)

    def columns(self) -> Columns:
        """The estimates, SEs, status and report, as they are written to a file.

        Returns
        -------
        dict of (n,) arrays

        Examples
        --------
        >>> list(ogive.score(ogive.Bank([1.0, 1.0], [0.0, 0.0]), [[1, 0]]).columns())
        ['theta', 'se', 'status']
        """
        return {
            **dict(zip(trait_columns("theta", self.traits), self.theta.T, strict=True)),
            **dict(zip(trait_columns("se", self.traits), self.se.T, strict=True)),
            "status": self.status,
            **self.report,
        }

    def take(self, rows: Ints) -> "Scores":
        report = {name: column[rows] for name, column in self.report.items()}
        numbers = self.theta[rows], self.covariance[rows], self.status_codes[rows]
        return Scores(self.traits, *numbers, report)

    @classmethod
    def join(cls, parts: Sequence["Scores"]) -> "Scores":
        first = parts[0]
        return cls(
            first.traits,
            np.concatenate([part.theta for part in parts]),
            np.concatenate([part.covariance for part in parts]),
            np.concatenate([part.status_codes for part in parts]),
            {name: np.concatenate([part.report[name] for part in parts]) for name in first.report},
        )


def scores_under(
    design: BaseDesign, patterns: Patterns, estimator: Estimator, found: Estimates, ending: Ending
) -> Scores:
    """What an estimator reported, with the design's own columns beside it."""
    report = design.report.columns(patterns, estimator, found, design.prior)
    for constraint in design.constraints:
        report |= constraint.columns(patterns)
    if design.report.accuracy:
        report |= design.report.accuracy_columns(design.accuracy, patterns, found.theta)
    if design.classifier:
        report |= Decider(design, design.classifier).columns(patterns, found, ending)
    return Scores(design.bank.traits, *found, report)


def _decisions_under(
    design: BaseDesign, patterns: Patterns, _: Estimator, found: Estimates, ending: Ending
) -> Scores:
    """`scores_under`, with no columns but the decision's."""
    assert design.classifier
    report = Decider(design, design.classifier).columns(patterns, found, ending)
    return Scores(design.bank.traits, *found, report)


def score_responses(
    design: BaseDesign,
    responses: Responses,
    prior: Prior | None,
    scorer: Callable[..., Scores] = scores_under,
) -> Scores:
    design.check_calibrated()
    if tuple(responses.item_ids) != design.bank.ids:
        raise InputError("the responses were read for another bank.")
    prior = design.prior_for(len(responses), prior, None if prior else design.groups_in(responses))
    longest = max(responses.longest, 1)

    def score_block(people: range) -> Scores:
        items, values = responses.block(people)
        values, doubtful = design.unanswered.scored(design.marking, items, values)
        own = prior.take(slice(people.start, people.stop))
        patterns = Patterns(design.bank, own, items, values, items.shape[1], longest)
        found = design.final.estimate(patterns).reported(patterns.count_answers(1) > 0)
        return scorer(design, patterns, design.final, found, Ending(doubtful=doubtful))

    size = min(4096, 1 + _SCORED_AT_ONCE // longest) // len(design.bank.traits) ** 2 + 1
    blocks = spans(0, len(responses), size) if len(responses) else [range(0)]
    scores = Scores.join(list(in_order(score_block, blocks)))
    scores.ids, scores.extras = responses.ids, responses.extras
    if design.classifier and responses.if_skipped:
        other = score_responses(design, responses.if_skipped, prior, _decisions_under)
        decider = Decider(design, design.classifier)
        scores.report = decider.allowing_for_blanks(scores.report, other.report)
    return scores
