"""Eigenvalues of the polychoric correlations, and Horn's parallel analysis."""

import numpy as np

from ogive._core.arrays import Floats

_REPLICATIONS = 100
_HIGHEST = 0.999
_MOST_STEPS = 40
_CELLS_AT_ONCE = 2**14
_FAR = 9.0  # a threshold with nobody beyond it
_LEGENDRE = np.polynomial.legendre.leggauss(16)


def thresholds_of(counts: Floats) -> Floats:
    """From (…, categories) counts: the normal quantiles that bound each category."""
    from scipy.special import ndtri

    below = np.cumsum(np.insert(counts, 0, 0, axis=-1), axis=-1)
    return np.clip(ndtri(below / below[..., -1:]), -_FAR, _FAR)


def polychoric(tables: Floats) -> Floats:
    """Each correlation, by maximum likelihood at the thresholds of its (rows, columns) table."""
    parts = np.array_split(tables, 1 + tables.size // _CELLS_AT_ONCE)
    return np.concatenate([_polychoric(part) for part in parts if len(part)])


def _polychoric(tables: Floats) -> Floats:
    from scipy.special import ndtr

    # An empty cell of a 2 × 2 table would put the maximum at ±1.
    used = (tables.sum(axis=2, keepdims=True) > 0) & (tables.sum(axis=1, keepdims=True) > 0)
    tables = tables + 0.5 * (used & (tables == 0) & (used.sum(axis=(1, 2), keepdims=True) == 4))
    h, k = thresholds_of(tables.sum(axis=2))[:, :, None], thresholds_of(tables.sum(axis=1))[:, None]
    people = tables.sum(axis=(1, 2))
    cells = np.diff(ndtr(h), axis=1) * np.diff(ndtr(k), axis=2)
    squares, products = (h * h + k * k)[:, 1:-1, 1:-1] / 2, (h * k)[:, 1:-1, 1:-1]
    angles, active = np.zeros(len(tables)), np.arange(len(tables))

    def change(angle: Floats, weights: Floats) -> Floats:
        """A weighted sum of the cells' derivatives in arcsin ρ, by Plackett's identity."""
        sine = np.sin(angle)[:, :, None, None]
        logs = (products[active] * sine - squares[active]) / (1 - sine**2)
        corners = np.einsum("npab,np->pab", np.exp(logs), weights) / (2 * np.pi)
        return np.diff(np.diff(corners, axis=1, prepend=0, append=0), axis=2, prepend=0, append=0)  # type: ignore[no-any-return]

    along, widths = (_LEGENDRE[0][:, None] + 1) / 2, _LEGENDRE[1][:, None] / 2
    for _ in range(_MOST_STEPS):
        angle = angles[active]
        p = np.maximum(cells[active] + change(along * angle, widths * angle), 1e-12)
        rates = change(angle[None], np.ones((1, len(active)))) / p
        # The larger of two estimates of the information keeps a stray cell from causing a leap.
        expected = people[active] * (p * rates**2).sum(axis=(1, 2))
        information = np.maximum(expected, (tables[active] * rates**2).sum(axis=(1, 2)))
        step = np.clip((tables[active] * rates).sum(axis=(1, 2)) / (information + 1e-9), -0.5, 0.5)
        angles[active] = np.clip(angle + step, -np.arcsin(_HIGHEST), np.arcsin(_HIGHEST))
        if not len(active := active[np.abs(angles[active] - angle) > 1e-5]):
            break
    return np.sin(angles)


def eigenvalues(correlations: Floats, items: int) -> Floats:
    """Largest first, from (…, pairs) in the order of `triu_indices`."""
    matrix = np.tile(np.eye(items), (*correlations.shape[:-1], 1, 1))
    matrix[..., *np.triu_indices(items, 1)] = correlations
    return np.linalg.eigvalsh(matrix, "U")[..., ::-1].astype(float)


def chance_eigenvalues(counts: Floats, together: Floats) -> Floats:
    """The 95th percentile of each eigenvalue, were the items independent.

    `counts` is (items, categories), and `together` has each pair's number of people. Under
    independence a polychoric correlation is distributed as a Pearson one, inflated by what its
    categories lose. So those are drawn directly, at a cost that does not grow with the people.
    """
    items, generator = len(counts), np.random.default_rng(0)
    first, second = np.triu_indices(items, 1)
    densities = np.exp(-(thresholds_of(counts) ** 2) / 2) / np.sqrt(2 * np.pi)
    shares = counts / counts.sum(axis=1, keepdims=True)
    kept = (np.diff(densities) ** 2 / np.where(shares, shares, np.inf)).sum(axis=1)
    people = round(float(together.max())) - 1
    inflation = np.sqrt(together.max() / (together * kept[first] * kept[second]))
    rank, found = min(items, people), []
    for _ in range(_REPLICATIONS):
        # Bartlett's decomposition of a Wishart matrix.
        root = np.tril(generator.standard_normal((items, rank)), -1)
        root[np.diag_indices(rank)] = np.sqrt(generator.chisquare(people - np.arange(rank)))
        root /= np.linalg.norm(root, axis=1, keepdims=True)
        found.append(eigenvalues(np.clip((root @ root.T)[first, second] * inflation, -1, 1), items))
    return np.quantile(found, 0.95, axis=0)
