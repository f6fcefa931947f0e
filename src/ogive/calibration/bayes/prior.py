"""The distribution of items' parameters, learned from the items themselves.

Slopes, locations, gaps between thresholds and asymptotes are independent, each with a learned
density. A small share of items comes from the weak priors instead, so that one unlike the rest,
such as a miskeyed one, is not pulled into line.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats
from ogive.calibration.bayes.batches import Batch
from ogive.calibration.bayes.densities import AXIS, Density, bins
from ogive.calibration.model.penalties import BETAS, normal_priors
from ogive.irt.families import WEIGHTED

#: Each feature's density is of unit·asinh(x / scale), which is like x near 0 and like its log far
#: out. These are the scale and the unit, and the default mean and SD after the transformation.
_FEATURES = {
    "slope": (0.25, 1.0, 2.25, 0.5),
    "minor slope": (0.25, 1.0, 1.2, 1.0),
    "location": (2.0, 2.0, 0.0, 1.2),
    "gap": (0.5, 1.0, 1.2, 0.8),
    "lower": (20.0, 20.0, -1.5, 0.6),
    "upper": (20.0, 20.0, 2.7, 0.6),
}
_FLATTEST = 0.3  # keeps a location finite where the slope is near 0
_USUAL_OUTLIERS, _PSEUDO_ITEMS = 0.01, 50  # the share before any evidence, and its weight
_EM_CYCLES = 20
_MOST_ROWS = 2000  # from which to learn one density


class Features(NamedTuple):
    """Samples of a batch's parameters, as the prior sees them.

    `values` are (items, samples, any number), by name. `rest` is the log density of whatever they
    leave out, with the change of variables, and `weak` the log density under the weak priors.
    """

    values: dict[str, Floats]
    rest: Floats
    weak: Floats

    @classmethod
    def of(cls, batch: Batch, table: Floats) -> "Features":
        """`table` is on the standard scale."""
        slots, free, top = batch.parameters.slots, batch.free, batch.categories - 1
        weak, covered = _weak_logs(batch, table), np.zeros(slots.count, bool)
        slopes, raw, rest = table[..., slots.slopes], {}, np.zeros(table.shape[:2])
        if count := int(free[0, slots.slopes].sum()):
            sizes = np.abs(slopes.mean(axis=1))
            if (general := batch.parameters.populations.general) is not None:
                sizes[:, general] += sizes.max()  # The general slope is the main one.
            order = np.argsort(-sizes * free[:, slots.slopes], kind="stable")
            ranked = np.take_along_axis(slopes, order[:, None, :count], axis=2)
            raw["slope"], raw["minor slope"] = ranked[..., :1], ranked[..., 1:]
            covered[slots.slopes] = True
        steps = int(free[0, slots.intercepts].sum())
        moved = np.count_nonzero(batch.basis[0, count : count + steps].any(axis=0))
        if batch.model not in WEIGHTED["own"] and moved == top and steps in (1, top):
            logits = -table[..., slots.intercepts][..., :top]
            if batch.model in WEIGHTED["steps"]:
                logits = np.diff(logits, prepend=0)
            size = np.sqrt((slopes**2).sum(axis=2, keepdims=True) + _FLATTEST**2)
            raw["location"] = logits.mean(axis=2, keepdims=True) / size
            raw["gap"] = np.diff(logits[..., :steps]) / size
            rest -= steps * np.log(size[..., 0])
            covered[slots.intercepts] = True
        for name, slot in (("lower", -2), ("upper", -1)):
            if free[0, slot]:
                raw[name], covered[slot] = table[..., slot, None], True
        values = {}
        for name, x in raw.items():
            if x.size:
                scale, unit = _FEATURES[name][:2]
                values[name] = unit * np.arcsinh(x / scale)
                rest += (math.log(unit) - np.log(scale**2 + x**2) / 2).sum(axis=2)
        return cls(values, rest + weak[..., ~covered].sum(axis=2), weak.sum(axis=2))


@dataclass(eq=False)
class LearnedPrior:
    """For the items of one model."""

    densities: dict[str, Density] = field(
        default_factory=lambda: {name: Density.of(*row[2:]) for name, row in _FEATURES.items()}
    )
    outliers: float = _USUAL_OUTLIERS

    def log_density(self, features: Features) -> Floats:
        return np.logaddexp(*self._parts(features))  # type: ignore[no-any-return]

    def learn(self, samples: Sequence[tuple[Features, Floats]]) -> None:
        """Raise the marginal likelihood, one density at a time, given each batch's features and
        the log of its likelihood over its proposal's density."""
        for name in _FEATURES:
            having = [sample for sample in samples if name in sample[0].values]
            if rows := sum(each.values[name][:, 0].size for each, _ in having):
                kept = slice(None, None, -(-rows // _MOST_ROWS))
                parts = [self._marginal(name, *sample, kept) for sample in having]
                likelihoods, otherwise = map(np.concatenate, zip(*parts, strict=True))
                # Answers say too little about an asymptote to tell the shape of its distribution.
                any_shape = name not in ("lower", "upper")
                self.densities[name] = self.densities[name].fitted(
                    likelihoods, otherwise, any_shape
                )
        totals = (_scaled(logs + self._parts(features)).sum(axis=2) for features, logs in samples)
        usual, outlying = np.hstack(list(totals)) / [[1 - self.outliers], [self.outliers]]
        for _ in range(_EM_CYCLES):
            outlying_share = outlying / (outlying + usual * (1 / self.outliers - 1))
            expected = outlying_share.sum() + _PSEUDO_ITEMS * _USUAL_OUTLIERS
            self.outliers = float(expected / (len(usual) + _PSEUDO_ITEMS))

    def _parts(self, features: Features) -> Floats:
        """(2, items, samples): the log density as a usual item, and as an outlier."""
        usual = sum(self.densities[name].at(x).sum(axis=2) for name, x in features.values.items())
        usual += features.rest + math.log1p(-self.outliers)
        return np.array([usual, features.weak + math.log(self.outliers)])

    def _marginal(
        self, name: str, features: Features, likelihood: Floats, kept: slice
    ) -> tuple[Floats, Floats]:
        """The arguments of `Density.fitted`: all else is integrated out under the prior."""
        values = {key: x[kept] for key, x in features.values.items()}
        features = Features(values, features.rest[kept], features.weak[kept])
        usual, outlying = _scaled(likelihood[kept] + self._parts(features))
        (items, _, count), density = values[name].shape, self.densities[name]
        rows = np.arange(items * count).reshape(items, 1, count)
        weights = usual[..., None] * np.exp(-density.at(values[name]))
        cells = (rows * len(AXIS) + bins(values[name])).ravel()
        found = np.bincount(cells, weights.ravel(), rows.size * len(AXIS)).astype(float)
        return found.reshape(-1, len(AXIS)), np.repeat(outlying.sum(axis=1), count)


def _scaled(logs: Floats) -> Floats:
    """The exponential of (2, items, samples), with each item's largest made 1."""
    return np.exp(logs - logs.max(axis=(0, 2), keepdims=True))  # type: ignore[no-any-return]


def _weak_logs(batch: Batch, table: Floats) -> Floats:
    """(items, samples, slots): each free parameter's log density under the weak priors."""
    means, precisions = normal_priors(batch.parameters, batch.items)
    constants = np.log(np.where(precisions, precisions / (2 * np.pi), 1))[:, None]
    logs = (constants - precisions[:, None] * (table - means) ** 2) / 2
    for slot, (a, b) in zip((-2, -1), BETAS, strict=True):
        if batch.free[0, slot]:
            logits, scale = table[..., slot], math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
            logs[..., slot] = scale + a * logits - (a + b) * np.logaddexp(0, logits)
    return logs * batch.free[:, None]
