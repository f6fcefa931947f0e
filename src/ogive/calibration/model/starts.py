"""Starting values that the answers suggest, for models whose shape is not known beforehand."""

from typing import Any

import numpy as np

from ogive._core.arrays import Floats, Mask
from ogive.calibration.model.answers import Answers

_ROUNDS = 12
_ORDERED = 0.8  # the mean correlation of codes with ability, past which the codes are a scale


def principal_loadings(answers: Answers, count: int) -> Floats:
    """(items, count): rough loadings, from the leading eigenvectors of the items' correlations."""
    sizes = np.maximum(answers.counts.sum(axis=1, keepdims=True), 1)
    table = _matrix(
        answers, _standardised(np.arange(answers.counts.shape[1]), answers) / sizes**0.5
    )
    vectors = np.random.default_rng(0).standard_normal((len(sizes), min(count + 3, len(sizes))))
    transposed = table.T
    for _ in range(_ROUNDS):
        vectors = np.linalg.qr(transposed @ (table @ vectors))[0]
    values, rotation = np.linalg.eigh((table @ vectors).T @ (table @ vectors))
    # Each eigenvalue includes some unique variance, and gaps shrink the rest.
    density = len(answers.values) / (answers.respondents * len(sizes))
    common = np.maximum(values[-count:] - 0.8, 0.1) / density
    loadings = 1.25 * (vectors @ rotation)[:, -count:] * np.sqrt(common)
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    return loadings / np.maximum(1, lengths / 0.85) + 1e-3  # type: ignore[no-any-return]


def category_lines(answers: Answers, items: Mask, known: Floats) -> tuple[Floats, Floats]:
    """Nominal slopes and intercepts (items, categories) on the trait that these `items` measure.

    People and categories are placed by reciprocal averaging. `known` scores the categories of the
    items that fix the trait's direction. If it is all 0, ability rises with the codes where those
    are in order, and otherwise with each item's commonest answer.
    """
    counts, codes = answers.counts, np.arange(answers.counts.shape[1])
    lengths = np.maximum(np.bincount(answers.people, items[answers.items], len(answers)), 1)

    def places(scores: Floats) -> Floats:
        """The mean standardised ability of those who gave each answer."""
        given = (_standardised(scores, answers) * items[:, None])[answers.items, answers.values]
        ability = np.bincount(answers.people, given, len(answers)) / lengths
        ability = (ability - ability.mean()) / (ability.std() + 1e-100)
        cells = answers.items * len(codes) + answers.values
        sums = np.bincount(cells, ability[answers.people], counts.size).reshape(counts.shape)
        return sums / (counts + 3)

    def agreement(one: Floats, other: Floats) -> Floats:
        products = _standardised(one, answers) * _standardised(other, answers) * counts
        return (products.sum(axis=1) / np.maximum(counts.sum(axis=1), 1))[items]  # type: ignore[no-any-return]

    commonest = 1.0 * (codes == counts.argmax(axis=1)[:, None])
    means = places(known if known.any() else commonest)
    for _ in range(0 if known.any() else 4):
        means = places(means)
    if (
        not known.any()
        and np.abs(ordered := agreement(codes.astype(float), means)).mean() > _ORDERED
    ):
        means *= np.copysign(1, ordered.sum())
    # Were each category's people normal with a common variance, the model would hold exactly.
    between = (counts * means**2).sum(axis=1) / np.maximum(counts.sum(axis=1), 1)
    within = np.maximum(1 - between, 0.3)[:, None]
    slopes, intercepts = means / within, np.log(counts + 0.5) - means**2 / (2 * within)
    return slopes - slopes[:, :1], intercepts - intercepts[:, :1]


def _standardised(scores: Any, answers: Answers) -> Floats:
    """(items, categories): scores with mean 0 and variance 1 over each item's answers."""
    shares = answers.counts / np.maximum(answers.counts.sum(axis=1, keepdims=True), 1)
    centred = scores - (shares * scores).sum(axis=1, keepdims=True)
    return centred / (np.sqrt((shares * centred**2).sum(axis=1, keepdims=True)) + 1e-6)  # type: ignore[no-any-return]


def _matrix(answers: Answers, scores: Floats) -> Any:
    from scipy.sparse import csr_array

    cells = scores[answers.items, answers.values], answers.items, answers.offsets
    return csr_array(cells, shape=(len(answers), len(scores)))
