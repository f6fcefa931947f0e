"""What a calibration gives back."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ogive._core.errors import InputError
from ogive._core.lazy import lazy
from ogive._core.text import counted, listing
from ogive.calibration.analysis.tables import Statistics
from ogive.calibration.benchmark.replay import replay
from ogive.calibration.diagnostics.flags import KINDS, MOST_NAMED, TO_ACT_ON, Flag
from ogive.calibration.diagnostics.model_checks import key_flags
from ogive.calibration.factors.loadings import Factors, loadings_table
from ogive.calibration.factors.structure import general_test
from ogive.calibration.fitted_model import FittedModel
from ogive.engine.design import Design
from ogive.estimation.accuracy import AccuracyPredictor, Benchmark
from ogive.irt import Bank
from ogive.irt.priors import Normal
from ogive.irt.wording import wording_of

__all__ = ["Calibration", "Factors", "Flag", "Group"]

_MOST_IN_FULL = 3


class Group(NamedTuple):
    """One group's part in a calibration.

    Attributes
    ----------
    people : int
        How many of the group answered.
    prior : Normal
        Its distribution of ability, on the bank's scale.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> ability = rng.normal(np.repeat([0, 1], 300))[:, None]
    >>> answers = rng.logistic(size=(600, 10)) < ability
    >>> groups = ogive.calibrate(answers, group=["a"] * 300 + ["b"] * 300).groups
    >>> groups["a"].people, bool(groups["a"].prior.mean < groups["b"].prior.mean)
    (300, True)
    """

    people: int
    prior: Normal


@dataclass(frozen=True, eq=False)
class Calibration(Statistics):
    """A calibrated bank, the population that answered it, and what to look at before using it.

    Printing it gives the verdict and the problems.

    Attributes
    ----------
    bank : Bank
        With standard errors in its `se_…` attributes.
    design : Design
        An adaptive test on the bank: the default one, or that of the anchors' design. For a
        benchmark, its own `bank` adds the `benchmark_…` attributes that predict accuracy.
    prior : Normal
        The distribution of everyone's ability.
    groups : dict of Group
        Each group's size and distribution, if `group` was given.
    factors : Factors
        Standardised loadings, communalities and omega; for a bifactor model, also ECV.
    loadings : polars.DataFrame
        The same, with one row per item.
    verdict : str
        Whether the bank is fit to use, in a sentence.
    problems : tuple of Flag
        Gravest first. The checks run on first use.
    items, distractors, q3, dif, dtf : polars.DataFrame
        The statistics of items, options, pairs and groups. Each is computed on first use.
    model_fit : ModelFit
        Those of the whole model.
    converged : bool
        Whether the search reached the maximum, on a fine enough rule of integration.
    cycles : int
        How many passes over the answers it took.
    log_likelihood : float
        Marginal, at the estimates, and without the priors.
    max_log_likelihood, aic, bic : float
        At the maximum, before a learned prior shrinks the estimates. Compare models by these.
    parameters, people, answers : int
        How many were estimated, how many answered, and how many answers they gave.
    inputs : tuple of Path
        The files that it was made from, which `write_calibration` will not replace.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> answers = rng.logistic(size=(500, 10)) < rng.normal(size=(500, 1))
    >>> fit = ogive.calibrate(answers)
    >>> fit.verdict
    'The bank is ready to use.'
    >>> fit.people, fit.parameters
    (500, 20)
    """

    prior: Normal
    log_likelihood: float
    max_log_likelihood: float
    converged: bool
    cycles: int
    parameters: int
    people: int
    answers: int
    estimates: FittedModel = field(repr=False)
    inputs: tuple[Path, ...] = field(repr=False)
    _tables: Mapping[str, Any] = field(repr=False)
    _flags: tuple[Flag, ...] = field(repr=False)
    _checks: tuple[Callable[[], Iterable[Flag]], ...] = field(repr=False)

    def __str__(self) -> str:
        outcome = "Converged" if self.converged else "Did NOT converge"
        lines = [self.verdict]
        for title, urgent in (("To act on:", True), ("Also noted:", False)):
            if found := list(_by_kind(f for f in self.problems if (f.kind in TO_ACT_ON) == urgent)):
                lines += [title, *(f"  {line}" for line in found)]
        lines.append(
            f"{self.people:,} {wording_of(self.bank).examinees} gave {self.answers:,} answers. "
            f"{outcome} in {self.cycles} cycles: log-likelihood {self.log_likelihood:,.2f}, "
            f"with {self.parameters:,} parameters."
        )
        if self.estimates.answers.weights is not None:
            lines.append(f"With their weights, they count as {self.estimates.answers.size:,.0f}.")
        if (factors := self.factors).general:
            lines.append(
                f"Omega is {factors.omega:.3f}. The general trait has an ECV of {factors.ecv:.3f}, "
                f"and an omega hierarchical of {factors.omega_hierarchical:.3f}."
            )
        for name, (people, prior) in list(self.groups.items())[:10]:
            means, sds = (", ".join(f"{x:.2f}" for x in row) for row in (prior.mean, prior.sd))
            lines.append(f"  Group {name}: {people:,} people, mean {means}, SD {sds}")
        return "\n".join(lines + [f"  And {len(self.groups) - 10} more."] * (len(self.groups) > 10))

    @lazy
    def problems(self) -> tuple[Flag, ...]:
        found = [*self._flags, *(f for check in self._checks for f in check()), *key_flags(self)]
        found += self._design[1] if self._tables else ()
        order = {kind: position for position, kind in enumerate(KINDS)}
        return tuple(sorted(found, key=lambda flag: order[flag.kind]))

    @lazy
    def verdict(self) -> str:
        if not self.converged:
            return "Do not use this bank: the calibration did not converge."
        urgent = [flag for flag in self.problems if flag.kind in TO_ACT_ON]
        if kinds := dict.fromkeys(KINDS[flag.kind] for flag in urgent):
            count = counted(len(kinds), "problem")
            return f"Deal with {count} before using this bank: {'; '.join(kinds)}."
        if any(flag.kind == "small_sample" for flag in self.problems):
            return f"The bank can be used, but it rests on few {wording_of(self.bank).examinees}."
        return "The bank is ready to use."

    @lazy
    def groups(self) -> dict[str, Group]:
        (names, membership), priors = self.estimates.groups, self.estimates.group_priors
        sizes = np.bincount(membership[self.estimates.answers.answered]).tolist()
        found = dict(zip(names, map(Group, sizes, priors), strict=True))
        return dict(sorted(found.items())) if names[1:] else {}

    @lazy
    def factors(self) -> Factors:
        return Factors.of(self.bank, self.prior)

    @property
    def loadings(self) -> pl.DataFrame:
        return loadings_table(self.factors)

    @property
    def design(self) -> Design:
        return self._design[0]

    @property
    def aic(self) -> float:
        return 2 * self.parameters - 2 * self.max_log_likelihood

    @property
    def bic(self) -> float:
        penalty = float(np.log(self.estimates.answers.size)) * self.parameters
        return penalty - 2 * self.max_log_likelihood

    @lazy
    def _design(self) -> tuple[Design, list[Flag]]:
        """With the anchors' design's tables, but for any that the new bank cannot have."""
        (bank, benchmark), flags = self._benchmark(), list[Flag]()
        tables: dict[str, Any] = {**self._tables, "benchmark": benchmark}
        by_group = {k: v for k, v in tables.get("prior", {}).items() if k in ("by", "groups")}
        tables |= {
            "prior": self.prior.settings() | by_group,
            "responses": self.coding.given() or None,
        }
        trials = int((~self.bank.scored).sum())
        if (tables.get("trial", {}).get("count") or 0) > trials:
            tables["trial"] = tables["trial"] | {"count": trials}
        if "exposure" in tables and self.estimates.parameters.estimated.any():
            # Sympson-Hetter chances hold for one bank. Without them, a design finds its own.
            tables["exposure"] = {k: v for k, v in tables["exposure"].items() if k != "acceptance"}
        general = self.estimates.parameters.populations.general
        usual = {} if general is None else general_test(self.bank.traits, general)
        while True:
            try:
                return Design(bank, **usual | tables), flags
            except InputError as error:
                name = str(error).partition("]")[0].removeprefix("[")
                if name in ("prior", "responses") or tables.pop(name, None) is None:
                    raise
                cause = f"The anchors' [{name}] does not suit the new bank, and was left out"
                flags.append(Flag(None, "design", f"{cause}. Correct it and copy it in: {error}"))

    def _benchmark(self) -> tuple[Bank, Benchmark | None]:
        """What a replay finds, unless it fits no factor model and the anchors' one still holds."""
        earlier = self.bank, self._tables.get("benchmark")
        found = replay(self.bank, self.prior, self.estimates.answers) if self.converged else None
        with suppress(InputError):
            table = Benchmark.of(earlier[1], "benchmark")
            if found and not found[1].clusters and AccuracyPredictor(self.bank, table).factors:
                return earlier
        return found or earlier


def _by_kind(problems: Iterable[Flag]) -> Iterator[str]:
    """The first few of each kind in full where they call for action, and else a count."""
    for kind, found in groupby(problems, lambda flag: flag.kind):
        by_message: dict[str, list[str]] = {}
        for flag in found:
            if flag.item:
                by_message.setdefault(flag.message, []).append(flag.item)
            else:
                yield flag.message
        shown = _MOST_IN_FULL * (kind in TO_ACT_ON or len(by_message) <= _MOST_IN_FULL)
        for text in list(by_message)[:shown]:
            yield f"{listing(by_message[text], MOST_NAMED)}: {text}"
        if rest := list(dict.fromkeys(chain(*list(by_message.values())[shown:]))):
            count = counted(len(rest), "more item" if shown else "item")
            yield f"{KINDS[kind].capitalize()}, {count}: {listing(rest, MOST_NAMED)}."
