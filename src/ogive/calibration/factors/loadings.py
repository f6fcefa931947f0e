"""Slopes as standardised loadings, with the shares of variance that follow from them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ogive._core.arguments import checked
from ogive._core.arrays import Floats, Mask
from ogive._core.errors import InputError
from ogive.irt import Bank
from ogive.irt.bank import trait_columns
from ogive.irt.bifactor import general_trait
from ogive.irt.families import WEIGHTED
from ogive.irt.priors import Normal

_NORMAL_METRIC = 1.702  # The logistic curve nearest the normal ogive has this slope.


def standardised(slopes: Floats, covariance: Floats) -> Floats:
    """The loadings of each item's underlying normal response on traits of unit variance."""
    common = ((slopes @ covariance) * slopes).sum(axis=1, keepdims=True)
    return slopes * np.sqrt(covariance.diagonal() / (_NORMAL_METRIC**2 + common))  # type: ignore[no-any-return]


def slopes_for(loadings: Floats) -> Floats:
    """The inverse of `standardised`, for independent standard traits."""
    return _NORMAL_METRIC * loadings / np.sqrt(1 - (loadings**2).sum(axis=1, keepdims=True))  # type: ignore[no-any-return]


@dataclass(frozen=True, eq=False, repr=False)
class Factors:
    """A calibration as a factor analysis, which `fit.factors` gives.

    Nominal items have no loadings, and are left out.

    Attributes
    ----------
    ids, traits : tuple of str
        The names of the rows and columns of `loadings`.
    loadings : ndarray
        (items, traits), standardised. Where traits correlate, these are the pattern loadings.
    communalities : ndarray
        (items,): the share of each item's variance that the traits explain.
    correlations : ndarray
        (traits, traits).
    omega : float
        The share of the variance of the items' total that the traits explain.
    general : str or None
        The general trait of a bifactor model. Without one, the rest is None or empty.
    ecv : float or None
        Explained common variance: the general trait's share of what all traits explain.
    item_ecv : ndarray or None
        (items,): the same for each item.
    omega_hierarchical : float or None
        The share of the total's variance that the general trait explains.
    subscales : dict
        For each specific trait: its `ecv`, the `omega` of its items' total, and the part of that
        which is its own, `omega_hierarchical`.

    Examples
    --------
    >>> bank = ogive.Bank([[1.702, 1.702]] * 2 + [[1.702, 0]] * 2, [0] * 4, traits=["g", "s"])
    >>> factors = ogive.Factors.of(bank, ogive.Normal([0, 0]))
    >>> factors.communalities.round(2), round(factors.ecv, 3)
    (array([0.67, 0.67, 0.5 , 0.5 ]), 0.714)
    """

    ids: tuple[str, ...]
    traits: tuple[str, ...]
    loadings: Floats
    correlations: Floats
    general: str | None

    @classmethod
    @checked
    def of(cls, bank: Bank, prior: Normal) -> "Factors":
        """The loadings of any bank in a population.

        Parameters
        ----------
        bank : Bank
            Its trial items are left out.
        prior : Normal
            The population, whose covariance sets the traits' units and correlations.

        Returns
        -------
        Factors
            The loadings, with communalities and omega.

        Examples
        --------
        >>> ogive.Factors.of(ogive.Bank([1.702], [0]), ogive.Normal()).loadings.round(3)
        array([[0.707]])
        """
        covariance = prior.for_traits(len(bank.traits)).covariance
        kept = bank.scored & ~np.isin(bank.models, WEIGHTED["own"])
        correlations = covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))
        general = None if np.triu(covariance, 1).any() or not kept.any() else general_trait(bank)
        return cls(
            tuple(np.array(bank.ids)[kept].tolist()),
            bank.traits,
            standardised(bank.slopes[kept], covariance),
            correlations,
            None if general is None else bank.traits[general],
        )

    def __repr__(self) -> str:
        return f"<Loadings of {len(self.ids):,} items on {', '.join(self.traits)}>"

    @property
    def communalities(self) -> Floats:
        return ((self.loadings @ self.correlations) * self.loadings).sum(axis=1)  # type: ignore[no-any-return]

    @property
    def omega(self) -> float:
        return self._of_total(slice(None))[0] if self.ids else np.nan

    @property
    def ecv(self) -> float | None:
        return self._shares(self.general, slice(None))["ecv"] if self.general else None

    @property
    def omega_hierarchical(self) -> float | None:
        return (
            self._shares(self.general, slice(None))["omega_hierarchical"] if self.general else None
        )

    @property
    def item_ecv(self) -> Floats | None:
        if self.general is None:
            return None
        return self.loadings[:, self.traits.index(self.general)] ** 2 / self.communalities

    @property
    def subscales(self) -> dict[str, dict[str, float]]:
        members = zip(self.traits, self.loadings.T != 0, strict=True) if self.general else ()
        return {
            t: self._shares(t, items) for t, items in members if t != self.general and items.any()
        }

    def summary(self) -> dict[str, Any]:
        """The figures that describe the whole scale, as plain data.

        Returns
        -------
        dict
            `omega`, and for a bifactor model `omega_hierarchical`, `ecv` and `subscales`.

        Examples
        --------
        >>> list(ogive.Factors.of(ogive.Bank([1, 2], [0, 0]), ogive.Normal()).summary())
        ['omega']
        """
        bifactor = ("omega_hierarchical", "ecv", "subscales") if self.general else ()
        return {name: getattr(self, name) for name in ("omega", *bifactor) if self.ids}

    def _of_total(self, items: Mask | slice) -> tuple[float, Floats]:
        """The shares of the variance of these items' total: all traits', and each one's."""
        sums = self.loadings[items].sum(axis=0)
        common = sums @ self.correlations @ sums
        variance = common + (1 - self.communalities[items]).sum()
        return float(common / variance), sums**2 / variance

    def _shares(self, trait: str, items: Mask | slice) -> dict[str, float]:
        at, explained = self.traits.index(trait), (self.loadings**2).sum(axis=0)
        omega, each = self._of_total(items)
        ecv = float(explained[at] / explained.sum())
        return {"ecv": ecv, "omega": omega, "omega_hierarchical": float(each[at])}


def loadings_table(factors: Factors) -> pl.DataFrame:
    """One row per item: its loadings, its communality, and in a bifactor model its ECV."""
    if not factors.ids:
        raise InputError("nominal items have no loadings.")
    loadings = dict(zip(trait_columns("loading", factors.traits), factors.loadings.T, strict=True))
    shares = {"communality": factors.communalities}
    if (ecv := factors.item_ecv) is not None:
        shares["ecv"] = ecv
    return pl.DataFrame({"id": factors.ids, **loadings, **shares})
