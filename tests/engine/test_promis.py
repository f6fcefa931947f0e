"""The presets, against a published step-by-step trace of a PROMIS test."""

from collections import defaultdict

import numpy as np
from numpy.testing import assert_allclose

import ogive
from tests import oracle


def test_the_depression_trace_is_reproduced(real):
    trace = defaultdict(list)
    for line in (real / "layouts/promis_depression_trace.txt").read_text().splitlines()[2:]:
        _, _, name, values = line.split("\t")
        trace[name.strip()].append(np.array(values.split(), float))
    bank = ogive.read_bank(real / "layouts/promis_depression_bank.csv")
    stop = {"preset": "promis-adult", "max_items": 8}
    session = ogive.Design(bank, stop=stop, responses={"lowest": 1}).start()
    columns = ("itemInfo", "ItemAdmin", "Score", "InterimTheta", "InterimSE")
    for information, [item], [code], theta, se in zip(*map(trace.get, columns), strict=True):
        assert session.item == f"item_{item:.0f}"
        merits = session.merits()
        # The trace's weights are not normalised, and end at ±4.
        ratios = np.array(list(merits.values())) / information[bank.positions(merits)]
        assert_allclose(ratios, ratios[0], rtol=1e-3)
        session = session.answer(session.item, code)
        assert_allclose([session.theta, session.se], [theta, se], atol=1e-5)
    assert (len(session.answers), session.stop_reason) == (7, "se")


def test_a_preset_selects_by_posterior_information_unless_the_design_says_otherwise():
    bank, theta = oracle.random_bank(4, 30, kinds=["graded"], steep=2), oracle.grid(1, 7, 701)
    weights = oracle.posterior(bank, np.full(30, np.nan), ogive.Normal(), theta)
    expected = [weights @ oracle.information(bank, item, theta).ravel() for item in range(30)]
    design = ogive.Design(bank, stop={"preset": "promis-paediatric"}, select={"randomesque": 2})
    merits = design.start().merits()
    assert_allclose([merits[item] for item in bank.ids], expected, rtol=1e-3)
    assert design.changed(select={"criterion": "kl"}).select.criterion == "kl"
    assert design.replace(stop={"se": 0.3}).select.criterion == "a-optimal"
