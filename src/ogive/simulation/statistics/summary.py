"""A study's statistics, computed from its tally."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.errors import InputError
from ogive._core.views import Viewable
from ogive.engine.design import Design
from ogive.estimation import STATUSES
from ogive.irt.wording import Wording, wording_of
from ogive.simulation.records import Reference
from ogive.simulation.statistics import tally as of
from ogive.simulation.statistics.content import ContentCount
from ogive.simulation.statistics.measures import (
    Accuracy,
    Band,
    ByLength,
    Classification,
    ExposureStatistics,
    Length,
    Note,
    Trait,
    over_traits,
    plain_data,
)
from ogive.simulation.statistics.provenance import design_record
from ogive.simulation.statistics.tally import Tally


@dataclass(frozen=True, eq=False, repr=False)
class Summary(Viewable):
    """A study's statistics. `summarize` and `Study.summary` make it, and it prints as a report.

    Attributes
    ----------
    examinees, unscored : int
        Those without a score are left out of the errors and SEs, and count in everything else.
    compared_with : "true", "given" or None
        What errors are measured from: simulees' true abilities, or any given for a replay.
    rmse, rmse_mcse : float
        The RMSE over all traits, and its Monte Carlo standard error.
    items_needed : float
        The mean length that reaches `target_rmse`; NaN if none does.
    traits : dict
        Each trait's `bias`, `rmse`, `mean_se`, `coverage` and `reliability`, also `by_ability`.
    length, exposure, classification, content, by_length
        Test lengths, item exposure, decisions, content counts, and the error after each item.
    statuses, stop_reasons, notes : dict
        Counts of score statuses, of stop reasons, and of constraints that were relaxed.
    routes : dict
        In a multistage design, how many took each route, or stopped partway along one.

    Examples
    --------
    >>> summary = ogive.simulate(ogive.read_design("demo/design.toml"), 50).summary()
    >>> summary.unscored, summary.traits["verbal"].rmse < 1
    (0, True)
    """

    design: Design = field(repr=False)
    seed: int
    examinees: int
    unscored: int
    replayed: bool
    compared_with: Reference | None
    rmse: float
    rmse_mcse: float
    target_rmse: float | None
    items_needed: float
    statuses: dict[str, int]
    stop_reasons: dict[str, int]
    routes: dict[str, int]
    notes: dict[str, Note]
    length: Length
    classification: Classification | None
    traits: dict[str, Trait]
    content: list[ContentCount]
    exposure: ExposureStatistics
    by_length: ByLength | None

    def __repr__(self) -> str:
        return self._text()

    @property
    def wording(self) -> Wording:
        return wording_of(self.design.bank)

    @property
    def banded_by(self) -> str:
        reference = self.compared_with
        return f"{reference} {self.wording.level}".capitalize() if reference else "Estimate"

    def to_dict(self) -> dict[str, Any]:
        """The statistics as summary.json holds them.

        Returns
        -------
        dict
            Plain data, with None for whatever cannot be known.

        Examples
        --------
        >>> study = ogive.simulate(ogive.read_design("demo/design.toml"), 50)
        >>> study.summary().to_dict()["examinees"]
        50
        """
        return dict(plain_data(self), design=plain_data(design_record(self.design)))

    @classmethod
    def of(cls, tally: Tally, seed: int, rmse: float | None = None) -> "Summary":
        design, examinees = tally.design, int(tally.lengths.sum())
        # A mean of nothing is NaN, as it should be.
        with np.errstate(invalid="ignore", divide="ignore"):
            traits = {name: _trait(tally, at) for at, name in enumerate(design.bank.traits)}
            by_length = None if tally.trace is None else _by_length(tally.trace, tally.lengths)
            overall = float(over_traits(np.array([trait.rmse for trait in traits.values()])))
            scored = tally.sums[0, :, of.SCORED].sum()
            return cls(
                design=design,
                seed=seed,
                examinees=examinees,
                unscored=examinees - int(scored),
                replayed=tally.replayed,
                compared_with=tally.compared_with,
                rmse=overall,
                rmse_mcse=float(mcse(overall**2, tally.squares / scored, scored) / (2 * overall)),
                target_rmse=rmse,
                items_needed=by_length.items_needed(rmse) if rmse and by_length else math.nan,
                statuses=_counted(STATUSES, tally.statuses),
                stop_reasons=_counted(design.stop_reasons, tally.reasons),
                routes=dict(tally.routes),
                notes={
                    event: Note(tally.noted_examinees[event], times)
                    for event, times in sorted(tally.noted_times.items())
                    if times
                },
                length=_length(tally.lengths),
                classification=_classification(tally) if design.classifier else None,
                traits=traits,
                content=tally.content.counts(examinees),
                exposure=_exposure(design, tally.given[0].sum(axis=0), examinees),
                by_length=by_length,
            )


def check_target(rmse: float | None, replayed: bool) -> None:
    if rmse is not None and replayed:
        raise InputError("an RMSE to reach needs true abilities, and a replay has none.")
    if rmse is not None and not 0 < rmse < math.inf:
        raise InputError(f"rmse is {rmse}, but must be a number above 0.")


def mcse(mean: Any, mean_square: Any, count: Any) -> Any:
    """The standard error of a mean, which one value does not have."""
    return np.sqrt(np.maximum(mean_square - mean**2, 0) / np.where(count > 1, count - 1, np.nan))


def _accuracy(sums: Floats) -> Accuracy:
    scored, mean = sums[of.SCORED], sums / sums[of.SCORED]
    rmse = np.sqrt(mean[of.ERROR2])
    return Accuracy(
        examinees=int(sums[of.COUNT]),
        scored=int(scored),
        bias=float(mean[of.ERROR]),
        bias_mcse=float(mcse(mean[of.ERROR], mean[of.ERROR2], scored)),
        rmse=float(rmse),
        rmse_mcse=float(mcse(mean[of.ERROR2], mean[of.ERROR4], scored) / (2 * rmse)),
        mean_se=float(mean[of.SE]),
        coverage=float(mean[of.COVERED]),
        coverage_mcse=float(mcse(mean[of.COVERED], mean[of.COVERED], scored)),
    )


def _trait(tally: Tally, trait: int) -> Trait:
    total = tally.sums[trait].sum(axis=0)
    mean = total / total[of.SCORED]
    found, true = _variance(mean, of.THETA), _variance(mean, of.TRUE)
    shared = (found + true - _variance(mean, of.ERROR)) / 2
    # A shrunken estimate varies less than ability by its error variance; any other, more.
    shrunken = tally.design.final.method_for(len(tally.sums)) in ("eap", "map")
    empirical = found / (found + mean[of.SE2]) if shrunken else 1 - mean[of.SE2] / found
    occupied = np.flatnonzero(tally.sums[trait, :-1, of.COUNT])
    return Trait(
        **vars(_accuracy(total)),
        reliability=float(shared**2 / (found * true)),
        empirical_reliability=float(empirical),
        by_ability=[_band(tally, trait, band) for band in occupied.tolist()],
    )


def _variance(mean: Floats, at: int) -> Any:
    """From a mean and the mean square that follows it; NaN if it is only rounding noise."""
    variance = mean[at + 1] - mean[at] ** 2
    return variance if variance > 1e-9 * mean[at + 1] else np.float64(np.nan)


def _band(tally: Tally, trait: int, band: int) -> Band:
    sums, edges = tally.sums[trait, band], [-math.inf, *tally.edges[trait].tolist(), math.inf]
    mean = (sums / sums[of.COUNT]).tolist()
    has_true_classes = tally.design.classifier and tally.compared_with
    return Band(
        **vars(_accuracy(sums)),
        low=edges[band],
        high=edges[band + 1],
        ability=mean[of.ABILITY],
        length=mean[of.LENGTH],
        top_rate=float(tally.given[trait, band, tally.design.bank.scored].max() / sums[of.COUNT]),
        classification_accuracy=mean[of.CORRECT] if has_true_classes else math.nan,
    )


def _counted(names: Iterable[str], counts: Ints) -> dict[str, int]:
    """The names that occur, commonest first. Two of a user's rules may share a name."""
    totals: dict[str, int] = {}
    for name, count in zip(names, counts.tolist(), strict=True):
        totals[name] = totals.get(name, 0) + count
    return {name: n for name, n in sorted(totals.items(), key=lambda pair: -pair[1]) if n}


def _length(counts: Ints) -> Length:
    lengths, examinees = np.flatnonzero(counts), counts.sum()
    mean, square = (np.average(lengths**power, weights=counts[lengths]) for power in (1, 2))
    error = mcse(mean, square, examinees)
    return Length(
        mean=float(mean),
        mean_mcse=float(error),
        sd=float(error * np.sqrt(examinees)),
        shortest=int(lengths[0]),
        median=int(np.searchsorted(counts.cumsum(), examinees / 2)),
        longest=int(lengths[-1]),
        counts=dict(zip(lengths.tolist(), counts[lengths].tolist(), strict=True)),
    )


def _by_length(trace: Floats, lengths: Ints) -> ByLength:
    examinees = lengths.sum()
    still_testing = (examinees - lengths.cumsum())[: len(trace) - 1]
    roots = np.sqrt(trace / examinees)
    return ByLength(np.append(0, still_testing.cumsum()) / examinees, roots[:, 0], roots[:, 1])


def _exposure(design: Design, given: Ints, examinees: int) -> ExposureStatistics:
    scored = design.bank.scored
    ids, uses = list(compress(design.bank.ids, scored)), given[scored].astype(float)
    return ExposureStatistics(
        items=len(ids),
        unused=int((uses == 0).sum()),
        top_item=ids[uses.argmax()],
        top_rate=float(uses.max() / examinees),
        cap=design.exposure.max_rate,
        overlap=float((uses * (uses - 1)).sum() / ((examinees - 1) * uses.sum())),
        rates=dict(zip(ids, (uses / examinees).tolist(), strict=True)),
    )


def _classification(tally: Tally) -> Classification:
    classes, table = tally.design.stop.classes, tally.confusion

    def by_class(values: list[Any]) -> dict[str, Any]:
        return dict(zip(classes, values, strict=False))

    accuracy = np.trace(table) / table.sum() if tally.compared_with else np.nan
    confusion = by_class([by_class(row) for row in table.tolist()])
    return Classification(
        accuracy=float(accuracy),
        accuracy_mcse=float(mcse(accuracy, accuracy, table.sum())),
        undecided=int(table[:, -1].sum()),
        no_decision=dict(sorted(tally.undecided.items())),
        decisions=by_class(table.sum(axis=0).tolist()),
        confusion=confusion if tally.compared_with else None,
    )
