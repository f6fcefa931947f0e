"""From answers to abilities: posterior means, modes and their uncertainty."""

from ogive.estimation.estimator import Estimator
from ogive.estimation.outcome import STATUSES, Estimates
from ogive.estimation.posterior import Posterior

__all__ = ["STATUSES", "Estimates", "Estimator", "Posterior"]
