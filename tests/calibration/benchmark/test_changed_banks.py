"""After a bank changes, its factor model either still holds or is refused."""

import numpy as np
import polars as pl
import pytest

import ogive

REPORT = {"accuracy": True}
IDS = [f"q{item}" for item in range(120)]


def pilot(seed, models=40, items=slice(110), skill=0.0):
    rng = np.random.default_rng(seed)
    ability = (
        rng.normal(size=(models, 1)) + rng.normal(0, skill, (models, 4))[:, np.arange(120) % 4]
    )
    right = rng.logistic(size=(models, 120)) < 1.5 * (ability - np.sin(np.arange(120)))
    return pl.DataFrame(right.astype(int), IDS, orient="row")[:, items]


NEW = pilot(9, 3, slice(20))


@pytest.fixture(scope="module")
def design():
    keyed = {"id": ["q0"], "key": ["A"]}
    return ogive.calibrate(pilot(0, skill=1), items=keyed, coding={"recorded": "marks"}).design


def accuracy(design, bank=None):
    design = ogive.Design(bank or design.bank, **design.settings())
    return ogive.score(design, NEW, report=REPORT).report["accuracy"]


def anchored(design, answers, **options):
    return ogive.calibrate(answers, anchors=design, **options)


def test_a_written_design_has_the_same_fingerprint(design, tmp_path):
    fit = anchored(design, pilot(1, items=slice(120)))
    ogive.write_calibration(fit, tmp_path, analysis=False)
    assert ogive.read_design(tmp_path / "design.toml").fingerprint == fit.design.fingerprint


def test_reordering_linking_a_spreadsheet_and_a_first_key_change_nothing(design, tmp_path):
    bank, other = design.bank, ogive.calibrate(pilot(1)).bank
    ogive.write_bank(bank, tmp_path / "bank.xlsx", "ogive-b")
    for changed in (
        bank.select(bank.ids[::-1]),
        ogive.link(bank, other).bank,
        ogive.read_bank(tmp_path / "bank.xlsx"),
        bank.with_attributes({"key": ["A"] * len(bank)}),
    ):
        assert accuracy(design, changed) == pytest.approx(accuracy(design))


def test_the_accuracy_on_a_bank_is_the_mean_of_those_on_its_parts(design):
    seen, first, second = IDS[:20], IDS[20:60], IDS[60:110]
    parts = [
        accuracy(design, design.bank.select(seen + p)) * len(seen + p) for p in (first, second)
    ]
    assert (sum(parts) - NEW.to_numpy().sum(axis=1)) / 110 == pytest.approx(accuracy(design))


def test_rows_from_another_calibration_or_key_are_refused(design):
    other = ogive.calibrate(pilot(1, items=slice(120), skill=1)).design.bank
    for bank, items in (
        (other, "q0, q1, "),
        (ogive.link(other, design.bank).merged, "q110, q111, "),
        (design.bank.with_attributes({"key": ["B"] + [None] * 109}), r"q0\."),
    ):
        assert ogive.Design(bank, **design.settings()).start().item
        for asks in ({"report": REPORT}, {"select": {"criterion": "accuracy"}}):
            with pytest.raises(ogive.InputError, match=f"not fitted to {items}"):
                ogive.Design(bank, **design.settings() | asks)


def test_the_bank_without_its_table_is_refused(design):
    with pytest.raises(ogive.InputError, match=r"\[stop\].*needs the \[benchmark\] table"):
        ogive.Design(design.bank, stop={"accuracy_margin": 0.03})


def test_a_bank_that_was_never_replayed_is_warned_of():
    with pytest.warns(UserWarning, match="too narrow"):
        ogive.score(ogive.Bank([1, 1], [0, 0]), [[1, np.nan]], report=REPORT)


def test_a_few_more_models_leave_the_anchors_model_as_it_was(design):
    assert accuracy(anchored(design, pilot(1, 8)).design) == pytest.approx(accuracy(design))


def test_a_new_model_replaces_all_of_the_anchors_columns(design):
    again = anchored(design.replace(report=REPORT), pilot(1, items=slice(120)), admit="all").design
    slopes = [name for name in again.bank.attributes if name.startswith("benchmark_a")]
    assert (
        len(slopes) == len(again.benchmark.clusters[0]) - 1 < len(design.benchmark.clusters[0]) - 1
    )
    assert again.report.accuracy


@pytest.mark.parametrize(
    ("items", "options", "named"),
    [(slice(90, 110), {"refit": "q99"}, "q99"), (slice(90, 111), {"admit": "all"}, "q110")],
)
def test_items_fitted_from_part_of_the_bank_have_no_prediction(design, items, options, named):
    answers = pilot(1, 150, items)
    quiet = anchored(design, answers, **options)
    assert not [flag for flag in quiet.problems if flag.kind == "design"]
    with pytest.raises(ogive.InputError, match=rf"not fitted to {named}\."):
        accuracy(quiet.design)
    problems = anchored(design.replace(report=REPORT), answers, **options).problems
    assert [named in flag.message for flag in problems if flag.kind == "design"] == [True]
