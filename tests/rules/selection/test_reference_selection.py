"""Merits, choices and whole tests against catR, mirtCAT and textbook examples."""

from statistics import NormalDist

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ogive
from ogive.engine import step
from tests import reference
from tests.reference import CATR, MIRT, assert_matches, case_id, worked, worked_bank

CATR_NAMES = {
    "MFI": "information",
    "bOpt": "nearest-difficulty",
    "thOpt": "nearest-peak",
    "MLWI": "likelihood-information",
    "MPWI": "posterior-information",
    "KL": "likelihood-kl",
    "KLP": "posterior-kl",
    "GDI": "gdi",
    "GDIP": "posterior-gdi",
}
REASONS = {"length": "max_items", "precision": "se", "classification": "classified"}


def cohort_at(design, answers, theta, candidates=None):
    """One examinee after these answers, with the estimate moved to `theta`."""
    cohort = ogive.Session.blank(design).with_answers(ogive.Answer(*a) for a in answers).cohort
    cohort.theta[0] = theta
    if candidates is not None:
        cohort.available[0] = np.isin(np.arange(len(design.bank)), candidates)
    return cohort


def answers_of(case):
    pattern = reference.pattern(case)
    return [(str(item), int(pattern[item])) for item in np.flatnonzero(~np.isnan(pattern))]


def ranked(case, **select):
    """The candidates' values, and the item chosen."""
    design = ogive.Design(
        reference.bank(case["bank"]), prior=reference.prior(case["bank"]), select=select
    )
    cohort = cohort_at(design, answers_of(case), case["theta"], case["candidates"])
    return design.criterion.value(cohort)[0, case["candidates"]], step.next_items(design, cohort)[0]


def marginal_likelihood(case, name):
    """catR leaves its weights unnormalised."""
    if name not in ("MLWI", "KL", "MPWI", "KLP"):
        return 1
    theta = np.linspace(*CATR["criteria"][name]["grid"][:2], 20_001)
    density = np.vectorize(NormalDist().pdf)(theta) if "P" in name else 1
    likelihood = reference.bank(case["bank"]).likelihood(theta, reference.pattern(case))
    return np.trapezoid(likelihood * density, theta)


@pytest.mark.parametrize("case", CATR["selection"], ids=case_id)
def test_criteria_match_catr(case):
    for name in CATR_NAMES.keys() & case["expect"].keys():
        expected, (values, chosen) = case["expect"][name], ranked(case, criterion=CATR_NAMES[name])
        values = values * marginal_likelihood(case, name)
        assert_allclose(values, expected["values"], 0, expected["atol"], err_msg=name)
        assert chosen == expected["chosen"], name


@pytest.mark.parametrize("case", CATR["selection"], ids=case_id)
def test_catr_look_ahead_criteria_follow_from_our_pieces(case):
    """catR weights the next answer by P at the estimate, where Ogive uses the predictive."""
    bank = reference.bank(case["bank"])
    values = {"MEPV": [], "MEI_expected": [], "MEI_observed": []}
    for item in case["candidates"]:
        answers = np.arange(bank.categories[item])
        patterns = np.tile(reference.pattern(case), (len(answers), 1))
        patterns[:, item] = answers
        chances = bank.probabilities(case["theta"])[item, answers]
        modes = ogive.score(bank, patterns, "map", bounds=(-4, 4)).theta
        p, d1, d2 = (bank.probabilities(modes, order)[answers, item, answers] for order in range(3))
        values["MEPV"].append(chances @ ogive.score(bank, patterns).se[:, 0] ** 2)
        values["MEI_expected"].append(chances @ bank.information(modes)[:, item])
        values["MEI_observed"].append(chances @ ((d1 / p) ** 2 - d2 / p))
    for name in values.keys() & case["expect"].keys():
        expected = case["expect"][name]
        assert_allclose(values[name], expected["values"], 0, expected["atol"], err_msg=name)


class MirtcatKl(ogive.Criterion):
    """mirtCAT's divergence between two points, as a user's own rule."""

    def __init__(self, delta):
        self.delta = delta

    def merit(self, cohort):
        high, low = (
            cohort.bank.probabilities(cohort.theta + side) + 1e-300
            for side in (self.delta, -self.delta)
        )
        return (high * np.log(high / low)).sum(axis=-1)


def mirtcat_select(name, case):
    if name.startswith("KL"):
        return {
            "criterion": MirtcatKl(case["expect"].get(name, {}).get("delta_used", case["delta"]))
        }
    weights = {"weights": case["weights"]} if name[0] in "ATW" else {}
    return {"criterion": f"{name[0].lower()}-optimal", "use_prior": name[1] == "P", **weights}


@pytest.mark.parametrize("case", MIRT["selection"], ids=case_id)
def test_criteria_match_mirtcat(case):
    for name, expected in case["expect"].items():
        values, chosen = ranked(case, **mirtcat_select(name, case))
        sign = -1 if name[0] == "A" else 1
        assert_allclose(sign * values, expected["values"], 0, expected["atol"], err_msg=name)
        assert chosen == expected["chosen"], name


@pytest.mark.parametrize("case", reference.hard("select"), ids=case_id)
def test_hard_selections(case):
    expected = case["expect"]
    if expected["chosen"] is None:
        session = ogive.Session.from_answers(
            ogive.Design(reference.bank(case["bank"])), answers_of(case)
        )
        assert (session.item, session.stop_reason) == (None, "bank_exhausted")
        return
    if case["criterion"] == "Arule":
        values, chosen = ranked(case, criterion="a-optimal", use_prior=False)
        values = -values
    else:
        values, chosen = ranked(case, criterion=CATR_NAMES[case["criterion"]])
    assert_allclose(values, np.array(expected["values"], dtype=float), 0, expected["atol"])
    assert chosen == expected["chosen"]


def follow(design, case, atol):
    session, expected = design.start(seed=1), case["expect"]
    for item, theta, se in zip(expected["items"], expected["theta"], expected["se"], strict=True):
        assert session.item == str(item)
        session = session.answer(session.item, case["responses"][item])
        assert_allclose(session.theta, theta, 0, atol)
        assert_allclose(session.se, se, 0, expected.get("atol_cov", atol))
    assert session.stop_reason in [REASONS[reason] for reason in expected["stopped_by"]]


@pytest.mark.parametrize("case", CATR["traces"], ids=case_id)
def test_whole_tests_match_catr(case):
    bank, (prior, estimate) = (
        reference.bank(case["bank"]),
        reference.catr_estimator(case["estimator"]),
    )
    stop = {key.replace("cut", "cuts"): value for key, value in case["stop"].items()}
    # catR opens with the most informative item, whatever the criterion.
    opening = [bank.ids[bank.information(case["start_theta"]).argmax()]]
    select = {"criterion": CATR_NAMES[case["criterion"]], "opening": opening}
    design = ogive.Design(bank, prior=prior, estimate=estimate, select=select, stop=stop)
    follow(design, case, case["expect"]["atol"])


@pytest.mark.parametrize("case", MIRT["traces"], ids=case_id)
def test_whole_tests_match_mirtcat(case):
    eap = case["estimator"] == "EAP"
    grid = {"quadrature": "trapezoid", "points": 81, "bounds": (-6, 6)}
    design = ogive.Design(
        reference.bank(case["bank"]),
        prior=reference.prior(case["bank"]),
        estimate=grid if eap else {"method": "map", "information": "observed"},
        select={**mirtcat_select(case["criterion"], case), "opening": [case["first_item"]]},
        stop=case["stop"],
    )
    follow(design, case, case["expect"]["atol"])
    if eap:
        follow(design.replace(estimate=None), case, 1e-3)


@pytest.mark.parametrize("case", reference.hard("run"), ids=case_id)
def test_an_exhausted_bank_ends_the_test(case):
    design, expected = ogive.Design(reference.bank(case["bank"]), stop=case["stop"]), case["expect"]
    session = design.run(lambda item: case["responses"][int(item)])
    assert (len(session.answers), session.stop_reason) == (expected["n_items"], "bank_exhausted")
    assert_allclose(
        [*session.theta, *session.se], [expected["theta"], expected["se"]], 0, expected["atol"]
    )


def worked_offer(inputs, theta, **select):
    design = ogive.Design(worked_bank(inputs), select=select)
    cohort = cohort_at(design, [(item, 1) for item in inputs["administered"]], theta)
    session = ogive.Session(design, 0, 0, (), cohort)
    values = dict(zip(design.bank.ids, design.criterion.value(cohort)[0], strict=True))
    return values, list(session.merits()), design.bank.ids[step.next_items(design, cohort)[0]]


@pytest.mark.parametrize("case", worked("d_optimal", "a_optimal"), ids=case_id)
def test_worked_matrix_criteria(case):
    inputs, expected, name = case["inputs"], case["expected"], case["kind"].replace("_", "-")
    values, _, chosen = worked_offer(inputs, inputs["theta"], criterion=name, use_prior=False)
    scores = [np.inf if score is None else score for score in expected["scores"]]
    assert_matches([values[item] for item in expected["candidates"]], scores, case)
    if expected["selected"]:
        assert chosen == expected["selected"]


@pytest.mark.parametrize(
    "case",
    [case for case in worked("kl") if case["inputs"]["region"] != "ability_cube"],
    ids=case_id,
)
def test_worked_kl(case):
    inputs, expected = case["inputs"], case["expected"]
    region = inputs["region"].removesuffix("_line")
    values, _, chosen = worked_offer(inputs, inputs["theta"], criterion="kl", region=region)
    exact = (case["exact"] or expected)["scores"]
    assert_matches([values[item] for item in expected["candidates"]], exact, case)
    assert chosen == expected["selected"]


@pytest.mark.parametrize("case", worked("information_ranking"), ids=case_id)
def test_worked_rankings(case):
    inputs, expected = case["inputs"], case["expected"]
    values, order, _ = worked_offer(inputs, inputs["theta"], criterion="information")
    assert order[: inputs["top"]] == expected["top_items"]
    assert_matches([values[item] for item in expected["top_items"]], expected["information"], case)


@pytest.mark.parametrize("case", worked("selection_sweep"), ids=case_id)
def test_worked_sweeps(case):
    inputs, expected = case["inputs"], case["expected"]
    for key, name in (("max_information", "information"), ("nearest_b", "nearest-difficulty")):
        ties = expected["nearest_b_tie_thetas"] if key == "nearest_b" else []
        for run in expected[key]:
            for theta in {run["first"], run["last"]} - set(ties):
                assert worked_offer(inputs, theta, criterion=name)[2] == run["item"]


@pytest.mark.parametrize("case", worked("adaptive_trace"), ids=case_id)
def test_explain_reproduces_a_worked_test(case):
    inputs = case["inputs"]
    design = ogive.Design(
        worked_bank(inputs),
        estimate=reference.worked_grid(inputs),
        select={"criterion": "information", "start": inputs["start"]},
        stop={"max_items": len(inputs["responses"])},
    )
    steps = ogive.explain(design, inputs["responses"]).steps
    for found, expected in zip(steps, case["expected"]["steps"], strict=True):
        assert found.item == found.candidates[0].item == expected["item"]
        assert_matches(found.candidates[0].merit, expected["information"], case)
        assert_matches(found.estimation.theta, expected["estimate"], case)
        assert_matches(found.estimation.se, expected["se"], case)
