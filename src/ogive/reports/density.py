"""One session's likelihood and posterior, as curves along one trait."""

import numpy as np

from ogive.arrays import Floats
from ogive.engine.session import Session
from ogive.estimation import Posterior
from ogive.items.likelihood import log_likelihood_at
from ogive.priors import Jeffreys

_DRAWS, _WIDENING = 512, 1.3


def likelihood_along(session: Session, trait: int, x: Floats) -> Floats:
    """Scaled to a peak of 1, with any other traits at their working estimates."""
    theta = np.tile(session.cohort.theta[0], (len(x), 1))
    theta[:, trait] = x
    return _peak_of_one(_log_likelihood(session, theta))


def posterior_along(session: Session, trait: int, x: Floats) -> Floats:
    """The marginal density. Other traits are integrated out by importance sampling."""
    theta, covariance, _ = Posterior(session.cohort.copy()).moments()
    order = np.roll(np.arange(theta.shape[1]), -trait)
    root = np.linalg.cholesky(covariance[0][np.ix_(order, order)])
    # With this trait first, the root's first column says how the others follow it.
    centres = theta[0, order] + np.outer((x - theta[0, trait]) / root[0, 0], root[:, 0])
    half = np.random.default_rng(0).standard_normal(
        (_DRAWS if len(order) > 1 else 1, len(order) - 1)
    )
    z = np.vstack([half, -half])
    points = (centres[:, None] + _WIDENING * z @ root[:, 1:].T)[..., np.argsort(order)]
    logs = _log_posterior(session, points.reshape(-1, len(order))).reshape(len(x), -1)
    density = _peak_of_one(logs + np.square(z).sum(axis=1) / 2).mean(axis=1)
    return density / np.trapezoid(density, x)  # type: ignore[no-any-return]


def _peak_of_one(logs: Floats) -> Floats:
    return np.exp(logs - logs.max())  # type: ignore[no-any-return]


def _log_likelihood(session: Session, theta: Floats) -> Floats:
    return log_likelihood_at(*session.cohort.pattern(0), np.ascontiguousarray(theta.T))


def _log_posterior(session: Session, theta: Floats) -> Floats:
    prior, bank = session.cohort.prior, session.design.bank
    offsets = theta - prior.means[0]
    logs = _log_likelihood(session, theta) - ((offsets @ prior.precisions[0]) * offsets).sum(1) / 2
    if isinstance(prior, Jeffreys):
        _, _, items, responses = session.cohort.pattern(0)
        answered = bank.select(bank.ids[item] for item in items[responses >= 0])
        logs += np.linalg.slogdet(answered.test_information(theta))[1] / 2
    inside = ((prior.bounds[0] <= theta) & (theta <= prior.bounds[1])).all(axis=1)
    return np.where(inside, logs, -np.inf)
