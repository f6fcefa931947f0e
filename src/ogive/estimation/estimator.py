"""The choice of estimator: the [estimate] table of a design."""

from collections.abc import Mapping
from typing import Any, Literal, Self, get_args

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from ogive._core.arrays import Floats
from ogive._core.errors import InputError
from ogive._core.frozen import frozen
from ogive._core.settings import Settings
from ogive.cohort import Patterns
from ogive.estimation import equations
from ogive.estimation.inverse_tcc import DEFAULT_BOUNDS, inverse_tcc
from ogive.estimation.modes import ModeSearch, posterior_peaks
from ogive.estimation.outcome import OK, Estimates
from ogive.estimation.posterior import Posterior
from ogive.estimation.uncertainty import jeffreys_curvature, sandwich
from ogive.irt import Bank
from ogive.irt.priors import Jeffreys, Prior
from ogive.quadrature import Integrand
from ogive.quadrature.algebra import inverses
from ogive.quadrature.fixed import MOST_NODES, FixedRule

Method = Literal["eap", "map", "mle", "wle", "robust", "tcc"]

_ALL = get_args(Method)
_METHODS_OF = {
    "information": ("map", "mle", "wle"),
    **dict.fromkeys(("quadrature", "points"), ("eap",)),
    **dict.fromkeys(("weight", "tuning"), ("robust",)),
}
_POINTS = {"gauss-hermite": 21, "trapezoid": 33}
_ROBUST = {"huber": (equations.HUBER, 1.0), "tukey": (equations.TUKEY, 4.0)}


class Estimator(Settings):
    """How answers become a score. By default EAP up to four traits, then MAP."""

    method: Method | None = None
    bounds: tuple[float, float] | None = None
    information: Literal["expected", "observed"] = "expected"
    quadrature: Literal["adaptive", "gauss-hermite", "trapezoid"] = "adaptive"
    points: int | None = Field(None, ge=2, le=10_001)
    weight: Literal["huber", "tukey"] = "huber"
    tuning: PositiveFloat | None = None

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.bounds and self.bounds[0] >= self.bounds[1]:
            raise ValueError(f"bounds is {list(self.bounds)}, but must rise.")
        return self

    def method_for(self, traits: int) -> Method:
        return self.method or ("eap" if traits <= 4 else "map")

    def kept_under(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """Without the settings of a method, or a quadrature, that is being replaced."""
        kept, changed = super().kept_under(changes), type(self).of(changes, "estimate")
        if changed.method not in (None, self.method):
            kept = {key: kept[key] for key in kept if changed.method in _METHODS_OF.get(key, _ALL)}
        if "quadrature" in changes and changed.quadrature != self.quadrature:
            kept.pop("points", None)
        return kept

    def check(self, bank: Bank, prior: Prior) -> None:
        """Refuse what is undefined for this bank and prior, or would have no effect."""
        method, custom = self.method_for(prior.traits), self.quadrature != "adaptive"
        hermite, points = self.quadrature == "gauss-hermite", self.points or 0
        polytomous = set(bank.models) - {"logistic", "trial"}
        low, high = self.limits(prior)
        refusals = {
            f"quadrature is for method 'eap', not {method!r}.": custom and method != "eap",
            "points needs quadrature 'gauss-hermite' or 'trapezoid'.": points and not custom,
            "Gauss-Hermite takes at most 300 points.": hermite and points > 300,
            "Gauss-Hermite needs a normal prior and no bounds.": hermite and np.isfinite(low[0]),
            "a fixed grid cannot take Jeffreys' prior.": custom and isinstance(prior, Jeffreys),
            f"a fixed grid may have {MOST_NODES:,} nodes in all; use fewer points.": (
                custom and self.grid_points**prior.traits > MOST_NODES
            ),
            f"information has no part in method {method!r}.": (
                self.information == "observed" and method in ("eap", "robust", "tcc")
            ),
            "weight and tuning are for method 'robust'.": (
                method != "robust" and (self.tuning or self.weight != "huber")
            ),
            "method 'robust' is defined for logistic items only.": method == "robust"
            and polytomous,
            "method 'tcc' needs one trait, positive slopes and no nominal item.": method == "tcc"
            and (
                prior.traits > 1
                or "nominal" in bank.models
                or (bank.slopes[bank.scored] <= 0).any()
            ),
            "bounds leave nothing of the prior's range.": (low >= high).any(),
        }
        for message, applies in refusals.items():
            if applies:
                raise InputError(message)

    @property
    def grid_points(self) -> int:
        return self.points or _POINTS[self.quadrature]

    def limits(self, prior: Prior) -> Floats:
        """(2, traits): the range that the estimate may take."""
        bayesian = self.method in (None, "eap", "map")
        limits = prior.bounds if bayesian else prior.normal.bounds
        if self.bounds is None:
            return limits
        low, high = np.maximum(limits[0], self.bounds[0]), np.minimum(limits[1], self.bounds[1])
        return frozen(np.array([low, high]))  # As a prior's are, or kernels would compile twice.

    def span(self, prior: Prior) -> tuple[float, float] | None:
        """The range of the trapezoid rule, if that is in use."""
        if self.quadrature != "trapezoid":
            return None
        low, high = self.limits(prior)[:, 0]
        return (float(low), float(high)) if np.isfinite(low) else (-4.0, 4.0)

    def mode_search(self, patterns: Patterns) -> ModeSearch:
        method, prior = self.method_for(patterns.prior.traits), patterns.prior
        equation, tuning = _ROBUST[self.weight] if method == "robust" else (equations.PLAIN, 0.0)
        if method == "wle":
            equation = equations.WARM
        elif method == "map" and isinstance(prior, Jeffreys):
            equation = equations.JEFFREYS
        limits = self.limits(prior)
        return ModeSearch(patterns, limits, method == "map", equation, self.tuning or tuning)

    def keeps_posterior(self, traits: int) -> bool:
        """Whether `update` can differ from `estimate`, within the tolerance of the quadrature."""
        return traits > 1 and self.method_for(traits) == "eap" and self.quadrature == "adaptive"

    def update(self, patterns: Patterns) -> Estimates:
        """The working estimates that steer a test. A posterior is kept from the last answer."""
        if self.keeps_posterior(patterns.prior.traits):
            return Posterior(patterns, self.limits(patterns.prior), keeps=True).moments()
        return self.estimate(patterns)

    def estimate(self, patterns: Patterns) -> Estimates:
        """The scores, which depend on the answers alone."""
        prior = patterns.prior
        if self.method == "tcc":
            return inverse_tcc(patterns, self.bounds or DEFAULT_BOUNDS)
        if self.method_for(prior.traits) != "eap":
            search = self.mode_search(patterns)
            return self._with_covariance(search, search.best())
        if self.quadrature == "adaptive":
            return Posterior(patterns, self.limits(prior)).moments()
        integrand = Integrand(patterns, self.limits(prior), posterior_peaks)
        if span := self.span(prior):
            rule = FixedRule.trapezoid(integrand, self.grid_points, span)
        else:
            rule = FixedRule.gauss_hermite(integrand, self.grid_points)
        return Estimates(*rule.moments()[:2], np.full(len(patterns), OK, np.int8))

    def interval(self, patterns: Patterns, found: Estimates, level: float) -> Floats:
        """(n, traits, 2): for EAP the credible interval, else θ ± z·SE within the limits."""
        prior = patterns.prior
        limits, span = self.limits(prior), self.span(prior)
        if self.method_for(prior.traits) != "eap":
            return np.clip(found.interval(level), *limits[:, :, None])
        limits = frozen(np.tile(np.array(span)[:, None], prior.traits)) if span else limits
        ends = Posterior(patterns, limits).interval(level)
        return np.where(found.exists[:, None, None], ends, np.nan)

    def _with_covariance(self, search: ModeSearch, found: Estimates) -> Estimates:
        patterns, observed = search.patterns, self.information == "observed"
        if search.equation >= equations.HUBER:
            covariance = sandwich(patterns, found.theta, search.equation, search.tuning)
        elif observed or search.equation == equations.JEFFREYS:
            precision = patterns.information(found.theta, observed)
            if search.equation == equations.JEFFREYS:
                precision += jeffreys_curvature(patterns, found.theta)
            elif search.with_prior:
                precision += patterns.prior.precisions
            covariance = inverses(precision)
        else:
            return found
        # At a bound the curvature can have either sign, and then nothing limits the error.
        undefined = np.isnan(covariance[:, 0, 0])
        covariance[undefined] = np.inf
        return Estimates(found.theta, covariance, found.status)
