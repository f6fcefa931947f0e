"""Small invented banks, and checks of their tests that owe nothing to the product's program."""

from collections import Counter
from itertools import groupby

import numpy as np

import ogive

AREAS = ("algebra", "geometry", "number")

#: For `bank`: twelve items. `check_plain` says the same in Python.
PLAIN = [
    {"exactly": 12},
    {"per": "area", "min": 3, "max": 5},
    {"where": "level == 3 & area != 'number'", "min": 2},
    {"type": "sum", "attribute": "words", "max": 620},
    {"type": "mean", "attribute": "level", "min": 1.75, "max": 2.25},
    {"type": "include", "where": "id == 'q7'"},
    {"type": "exclude", "where": "words > 95"},
    {"type": "enemies", "where": "id in ('q1', 'q2', 'q3')"},
    {"type": "all_or_none", "where": "id in ('q4', 'q5')"},
    {"type": "order", "attribute": "level"},
]
#: For `passage_bank`: three passages and two items that stand alone. See `check_passages`.
PASSAGES = {
    "constraints": [
        {"exactly": 11},
        {"what": "passages", "exactly": 3},
        {"per": "passage", "min": 2, "max": 4},
        {"where": "is.na(passage)", "exactly": 2},
        {"per": "area", "min": 3},
        {"what": "passages", "per": "genre", "min": 1},
        {"type": "order", "what": "passages", "attribute": "genre"},
        {"type": "order", "per": "passage", "attribute": "place"},
    ],
    "passages": {f"p{n}": {"genre": ("essay", "story")[n % 2]} for n in range(8)},
}


def bank(size=60, traits=1, seed=1, trials=0, **more):
    rng = np.random.default_rng(seed)
    slopes = np.zeros((size + trials, traits))
    slopes[np.arange(size), rng.integers(traits, size=size)] = rng.uniform(0.7, 2.2, size)
    intercepts = np.append(rng.normal(0, 1.3, size), [np.nan] * trials)
    attributes = {
        "area": [AREAS[n % 3] for n in range(size)],
        "level": rng.integers(1, 4, size).tolist(),
        "words": [20 + 37 * n % 80 for n in range(size)],
        "seconds": [30 + 11 * n % 60 for n in range(size)],
        **more,
    }
    return ogive.Bank(
        slopes,
        intercepts,
        ids=[f"q{n}" for n in range(size + trials)],
        models=["logistic"] * size + ["trial"] * trials,
        attributes={name: [*values, *[None] * trials] for name, values in attributes.items()},
    )


def passage_bank(**options):
    """Eight passages of six items, and twelve items in none."""
    passage = [f"p{n // 6}" if n < 48 else None for n in range(60)]
    return bank(
        passage=passage, place=[5 * n % 6 if n < 48 else None for n in range(60)], **options
    )


def rows_of(bank, test):
    """The attributes of a test's scored items, from their ids or positions."""
    places = [bank.position(item) if isinstance(item, str) else item for item in test]
    return [
        {name: values[at] for name, values in bank.attributes.items()} | {"id": bank.ids[at]}
        for at in places
        if at >= 0 and bank.scored[at]
    ]


def check_plain(bank, test, lengths=(12,)):
    rows = rows_of(bank, test)
    ids, levels = {row["id"] for row in rows}, [row["level"] for row in rows]
    assert len(ids) == len(rows) in lengths
    assert all(3 <= sum(row["area"] == area for row in rows) <= 5 for area in AREAS)
    assert sum(row["level"] == 3 and row["area"] != "number" for row in rows) >= 2
    assert sum(row["words"] for row in rows) <= 620
    assert 1.75 <= np.mean(levels) <= 2.25
    assert "q7" in ids
    assert max(row["words"] for row in rows) <= 95
    assert len(ids & {"q1", "q2", "q3"}) <= 1
    assert ("q4" in ids) == ("q5" in ids)
    assert levels == sorted(levels)


def check_passages(bank, test):
    rows = rows_of(bank, test)
    runs = [(name, list(run)) for name, run in groupby(rows, lambda row: row["passage"]) if name]
    genres = [PASSAGES["passages"][name]["genre"] for name, _ in runs]
    assert len({row["id"] for row in rows}) == len(rows) == 11
    assert len(dict(runs)) == len(runs) == 3
    assert sum(row["passage"] is None for row in rows) == 2
    assert min(Counter(row["area"] for row in rows)[area] for area in AREAS) >= 3
    assert genres == sorted(genres)
    assert len(set(genres)) == 2
    for _, run in runs:
        places = [row["place"] for row in run]
        assert 2 <= len(run) <= 4
        assert places == sorted(places)


def plain_design(of=None, **tables):
    return ogive.Design(of or bank(), **{"content": {"constraints": PLAIN}} | tables)


def passage_design(of=None, **tables):
    return ogive.Design(of or passage_bank(), **{"content": PASSAGES} | tables)


BOTH = [(plain_design, bank, check_plain), (passage_design, passage_bank, check_passages)]
