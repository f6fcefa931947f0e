"""Prior distributions of ability."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.errors import InputError
from ogive._core.frozen import Frozen
from ogive._core.lazy import lazy


class Prior(Frozen):
    """Every prior has a centre and a spread, which also place grids and starting values.

    `mean` is (traits,) and `covariance` (traits, traits), or each with a leading axis of one
    entry per examinee. `bounds` is (2, traits), infinite where the prior has no edge.
    """

    mean: Floats
    covariance: Floats
    bounds: Floats
    is_normal = False

    @lazy
    def traits(self) -> int:
        return int(self.mean.shape[-1])

    @lazy
    def means(self) -> Floats:
        """(1 or examinees, traits), as kernels take it."""
        return self.mean.reshape(-1, self.traits)

    @lazy
    def covariances(self) -> Floats:
        return self.covariance.reshape(-1, self.traits, self.traits)

    @lazy
    def precisions(self) -> Floats:
        """What the prior adds to the information: nothing, unless it is normal."""
        return np.zeros_like(self.covariances)

    @lazy
    def sd(self) -> Floats:
        """Each trait's standard deviation."""
        return np.sqrt(self.covariance.diagonal(0, -2, -1))

    @lazy
    def widest(self) -> float:
        """The largest SD, which sets the scale of ability."""
        return float(np.sqrt(self.covariance.max()))

    @lazy
    def people(self) -> int | None:
        """How many examinees it describes, or None if it is the same for all."""
        if self.mean.ndim == 2:
            return len(self.mean)
        return len(self.covariance) if self.covariance.ndim == 3 else None

    @lazy
    def normal(self) -> "Normal":
        """The normal distribution with this centre and spread."""
        return Normal(self.mean, self.covariance)

    def take(self, rows: Ints | Mask | slice) -> Self:
        """The prior of some of the examinees."""
        return self

    def first(self) -> Self:
        """The first examinee's prior, as one for everyone."""
        return self

    def for_traits(self, traits: int) -> Self:
        """This prior, checked against the bank's number of traits."""
        if self.traits != traits:
            raise InputError(f"the prior has {self.traits} traits, but the bank has {traits}.")
        return self

    def settings(self) -> dict[str, Any]:
        """The [prior] table that describes it."""
        raise NotImplementedError

    def __repr__(self) -> str:
        given = (f"{key}={value}" for key, value in self.settings().items() if key != "type")
        return f"{type(self).__name__}({', '.join(given)})"


class Normal(Prior):
    """A normal prior on ability.

    Parameters
    ----------
    mean : array_like, optional
        A number, one per trait, or (examinees, traits) to give each examinee their own. 0 by
        default.
    covariance : array_like, optional
        A variance, a (traits, traits) matrix, or one such matrix per examinee. The identity by
        default.
    sd : array_like, optional
        In place of `covariance`, for uncorrelated traits: a number for all of them, one per trait,
        or (examinees, traits).

    Examples
    --------
    >>> ogive.Normal(50, sd=10)
    Normal(mean=[50.0], covariance=[[100.0]])
    >>> ogive.Normal(covariance=[[1, 0.5], [0.5, 1]]).mean
    array([0., 0.])
    """

    is_normal = True

    def __init__(
        self,
        mean: ArrayLike | None = None,
        covariance: ArrayLike | None = None,
        *,
        sd: ArrayLike | None = None,
    ) -> None:
        if sd is not None:
            if covariance is not None:
                raise InputError("give either covariance or sd, but not both.")
            covariance = _uncorrelated(
                sd, 1 if mean is None else _finite("mean", mean, 1).shape[-1]
            )
        spread = None if covariance is None else _finite("covariance", covariance, 2)
        traits = 1 if spread is None else spread.shape[-1]
        self.mean = np.zeros(traits) if mean is None else _finite("mean", mean, 1)
        k = self.traits
        self.covariance = np.eye(k) if spread is None else spread
        self.bounds = np.tile([[-np.inf], [np.inf]], k)
        counts = {len(self.means), self.covariance.size // max(k * k, 1)} - {1}
        if self.covariance.shape[-2:] != (k, k) or len(counts) > 1 or not k:
            shapes = f"shape {self.covariance.shape}, but mean has shape {self.mean.shape}"
            raise InputError(f"covariance has {shapes}. It needs a row and a column per trait.")
        if counts and self.mean.shape[:-1] == (1,):  # One row beside many is for everyone.
            self.mean = self.mean[0]
        if counts and self.covariance.shape[:-2] == (1,):
            self.covariance = self.covariance[0]
        asymmetry = np.abs(self.covariance - self.covariance.mT)
        if (asymmetry > 1e-9 * np.abs(self.covariance).max(initial=0)).any():
            raise InputError("covariance is not symmetric.")
        try:
            self.roots = np.linalg.cholesky(self.covariances).astype(float)
        except np.linalg.LinAlgError:
            raise InputError(
                "covariance is not positive definite: its smallest eigenvalue is "
                f"{np.linalg.eigvalsh(self.covariances).min():.3g}. Check the correlations."
            ) from None
        self._freeze()

    @classmethod
    def standard(cls, traits: int) -> "Normal":
        return cls(np.zeros(traits))

    @classmethod
    def stack(cls, priors: Sequence["Normal"], choices: Ints) -> "Normal":
        """One prior per examinee, chosen from `priors` by position."""
        means = np.array([prior.mean for prior in priors])
        return cls(means[choices], np.array([prior.covariance for prior in priors])[choices])

    @lazy
    def precisions(self) -> Floats:
        return np.linalg.inv(self.covariances).astype(float)

    @property
    def normal(self) -> "Normal":
        return self

    def take(self, rows: Ints | Mask | slice) -> Self:
        if self.people is None:
            return self
        mean, covariance = self.mean, self.covariance
        return type(self)(
            mean[rows] if mean.ndim == 2 else mean,
            covariance[rows] if covariance.ndim == 3 else covariance,
        )

    def first(self) -> Self:
        return type(self)(self.means[0], self.covariances[0])

    def settings(self) -> dict[str, Any]:
        return {"mean": self.mean.tolist(), "covariance": self.covariance.tolist()}


class Uniform(Prior):
    """A flat prior on ability, between two limits.

    Parameters
    ----------
    lower, upper : array_like
        The limits: a number for every trait, or a list with one per trait.

    Examples
    --------
    >>> ogive.Uniform(-3, 3)
    Uniform(lower=[-3.0], upper=[3.0])
    """

    def __init__(self, lower: ArrayLike = -4.0, upper: ArrayLike = 4.0) -> None:
        lower, upper = _finite("lower", lower, 1), _finite("upper", upper, 1)
        if lower.ndim > 1 or upper.ndim > 1 or len({len(lower), len(upper)} - {1}) > 1:
            raise InputError("lower and upper must each be a number, or a list with one per trait.")
        self.bounds = np.array(np.broadcast_arrays(lower, upper))
        if not (lower < upper).all():
            raise InputError(f"lower is {lower.tolist()}, but must be below upper.")
        self.mean = self.bounds.mean(axis=0)
        self.covariance = np.diag(np.ptp(self.bounds, axis=0) ** 2 / 12)
        self._freeze()

    def for_traits(self, traits: int) -> Self:
        if self.traits == 1 and traits > 1:
            return type(self)(*np.tile(self.bounds, traits))
        return super().for_traits(traits)

    def settings(self) -> dict[str, Any]:
        lower, upper = self.bounds.tolist()
        return {"type": type(self).__name__.lower(), "lower": lower, "upper": upper}


class Jeffreys(Uniform):
    """Jeffreys's prior: proportional to √det I over the answered items, between two limits.

    Parameters
    ----------
    lower, upper : array_like
        The limits: a number for every trait, or a list with one per trait.

    Examples
    --------
    >>> ogive.Jeffreys()
    Jeffreys(lower=[-4.0], upper=[4.0])
    """


def finite_pair(bounds: Floats) -> tuple[float, float] | None:
    """The first trait's bounds, or None if it has none."""
    return (low, bounds.item(1, 0)) if (low := bounds.item(0)) > -np.inf else None


def _uncorrelated(sd: ArrayLike, traits: int) -> Floats:
    sds = _finite("sd", sd, 1)
    if (sds <= 0).any():
        raise InputError(f"sd is {sds.min():g}, but must be above 0.")
    if traits > 1 and sds.shape[-1] not in (1, traits):
        raise InputError(f"sd has {sds.shape[-1]} entries per row, but mean has {traits}.")
    return sds[..., None] ** 2 * np.eye(max(traits, sds.shape[-1]))


def _finite(name: str, values: ArrayLike, dimensions: int) -> Floats:
    try:
        array = np.array(values, dtype=float, order="C", ndmin=dimensions)
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold numbers, in rows of equal length.") from None
    if not array.size or array.ndim > dimensions + 1 or not np.isfinite(array).all():
        raise InputError(f"{name} must hold finite numbers, with one entry or row per trait.")
    return array
