"""One session's likelihood and posterior, as curves along one trait."""

import numpy as np

from ogive._core.arrays import Floats
from ogive.engine.session import Session
from ogive.estimation import Posterior
from ogive.irt.likelihood import log_likelihood_at

_DRAWS, _WIDENING = 512, 1.3


def likelihood_along(session: Session, trait: int, x: Floats) -> Floats:
    """Scaled to a peak of 1, with any other traits at their working estimates."""
    theta = np.tile(session.cohort.theta[0], (len(x), 1))
    theta[:, trait] = x
    return _peak_of_one(log_likelihood_at(*session.cohort.pattern(0), theta.T.copy()))


def posterior_along(session: Session, trait: int, x: Floats) -> Floats:
    """The marginal density. Other traits are integrated out by importance sampling."""
    posterior = Posterior(session.cohort.copy())
    theta, covariance, _ = posterior.moments()
    order = np.roll(np.arange(theta.shape[1]), -trait)
    root = np.linalg.cholesky(covariance[0][np.ix_(order, order)])
    # With this trait first, the root's first column says how the others follow it.
    centres = theta[0, order] + np.outer((x - theta[0, trait]) / root[0, 0], root[:, 0])
    half = np.random.default_rng(0).standard_normal(
        (_DRAWS if len(order) > 1 else 1, len(order) - 1)
    )
    z = np.vstack([half, -half])
    points = (centres[:, None] + _WIDENING * z @ root[:, 1:].T)[..., np.argsort(order)]
    logs = posterior.log_density(0, points.reshape(-1, len(order)).T.copy()).reshape(len(x), -1)
    density = _peak_of_one(logs + np.square(z).sum(axis=1) / 2).mean(axis=1)
    return density / np.trapezoid(density, x)  # type: ignore[no-any-return]


def _peak_of_one(logs: Floats) -> Floats:
    return np.exp(logs - logs.max())  # type: ignore[no-any-return]
