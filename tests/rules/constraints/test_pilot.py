import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

import ogive


def pilot(size, count=None, columns=None, **tables):
    bank = ogive.read_bank({"id": [f"q{n}" for n in range(size)], "text": "?"} | (columns or {}))
    return ogive.Design(bank, trial={"count": count}, **tables)


@pytest.mark.parametrize(("size", "count"), [(18, 12), (60, 20), (23, 7), (5, 5), (9, 2)])
def test_forms_are_linked_and_spread_the_answers_evenly(size, count):
    forms = np.array([pilot(size, count).pilot.form(number) for number in range(3 * size)])
    given = (forms[:, :, None] == np.arange(size)).sum(axis=1)
    assert given.max() == 1
    assert np.ptp(given.cumsum(axis=0), axis=1).max() <= 3
    first_round = given[: -(-2 * size // count)]
    assert connected_components(first_round.T @ first_round)[0] == 1


def test_a_session_follows_its_form_and_is_restored():
    design = pilot(40)
    session = design.start(3)
    session = ogive.Session.from_json(design, session.answer(session.item, 1).to_json())
    done = session.run(lambda item: 0)
    assert [answer.item for answer in done.answers] == [f"q{n}" for n in design.pilot.form(3)]
    assert (len(done.answers), done.stop_reason) == (30, "max_items")
    assert "q1" not in [a.item for a in pilot(3).run(lambda item: 0, seen=["q1"]).answers]


@pytest.mark.parametrize(
    ("columns", "content"),
    [
        ({"passage": ["p", None, None] * 4}, None),
        ({"passage": ["p", "N/A", "N/A"] * 4}, None),
        ({"passage": ["p", None, None] * 4, "stid": list("abcdefghijkl")}, None),
        ({"story": ["p", None, None] * 4}, {"passage_attribute": "story"}),
    ],
)
def test_a_passages_items_stay_together(columns, content):
    form = pilot(12, 12, columns, content=content).pilot.form(0)
    assert np.ptp(np.flatnonzero(form % 3 == 0)) == 3
    assert (np.diff(form[form % 3 > 0]) < 0).any(), "The items that stand alone are shuffled."


def test_what_needs_parameters_is_refused():
    with pytest.raises(ogive.InputError, match="no item parameters"):
        ogive.simulate(pilot(5), 10)
    with pytest.raises(ogive.InputError, match=r"\[exposure\] needs item parameters"):
        pilot(5, exposure={"max_rate": 0.5})
