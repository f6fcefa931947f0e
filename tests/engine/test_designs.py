import re
from itertools import product

import numpy as np
import pytest

import ogive
from ogive.engine.settings.tables import TABLES
from tests import oracle
from tests.rules.selection.test_reference_selection import MirtcatKl

BANK = "id,a_x,a_y,intercept,area\ni1,1,0,0,algebra\ni2,0,1,0,algebra\ni3,1,1,0,geometry\n"


@pytest.fixture
def design_with(tmp_path):
    def read(text):
        (tmp_path / "bank.csv").write_text(BANK)
        (tmp_path / "design.toml").write_text(f'[bank]\nfile = "bank.csv"\n{text}')
        return ogive.read_design(tmp_path / "design.toml")

    return read


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[stopp]", "[stopp] is not a table of a design. Did you mean 'stop'?"),
        ("[stop]\nmax_item = 3", "[stop] max_item is not a setting. Did you mean 'max_items'?"),
        ("[stop]\nmax_items = 0", "[stop] max_items is 0, but must be greater than or equal to 1"),
        ("[stop]\nmax_items = true", "[stop] max_items: must be a whole number"),
        ("[stop]\nmin_items = 5\nmax_items = 2", "min_items is 5, but max_items is 2"),
        ("[stop]\nse = [0.3, 0.3, 0.3]", "[stop] se has 3 entries, but there are 2 traits"),
        ("[stop]\nse = -1", "[stop] se is -1, but must be greater than 0"),
        ("[stop]\nse = 'small'", "[stop] se is 'small', but must be a number."),
        ("[stop]\nse = true", "[stop] se is True, but is not a setting to switch on or off."),
        ("[stop]\nmin_items = 1.5", "min_items is 1.5, but must be a whole number."),
        ("[stop]\nseconds_per_item = []", "is [], but must be a number or text."),
        ("[estimate]\nbounds = [1]", "bounds is [1], but needs more values."),
        ("[estimate]\nbounds = [1, 2, 3]", "but must be a list of 2 at most."),
        ("[content]\nproportions = {x = 'half'}", "proportions.x is 'half', but must be a number"),
        ("[report]\npercentile = 'maybe'", "percentile is 'maybe', but must be true or false."),
        ("[delivery]\nlanguage = 'Deutsch!'", "'Deutsch!' is not a language tag"),
        ("[stop]\nse = nan", "[stop] se is nan"),
        ("[stop]\ncuts = 0", "trait must say which to classify: x, y"),
        ("[stop]\ncuts = 0\nclassify = 'sprt'\ndelta = 0.2", "the SPRT is defined for one trait"),
        ("[stop]\npreset = 'promis-adlt'", "Did you mean 'promis-adult'?"),
        ("[stop]\nrules = ['os:getcwd']", "is not a subclass of ogive.StoppingRule"),
        ("[estimate]\nmethod = 'ml'", "[estimate] method is 'ml', but must be 'eap', 'map', 'mle'"),
        ("[estimate]\nmethod = 'map'\nquadrature = 'trapezoid'", "quadrature is for method 'eap'"),
        ("[select]\ncriterion = 'd-optimum'", "Did you mean 'd-optimal'?"),
        ("[select]\nregion = 'logit'", "region has no part in criterion 'a-optimal'"),
        ("[select]\nopening = ['i4']", "[select] item 'i4' is not in the bank"),
        ("[select]\ncriterion = 'progressive'\n[stop]\nse = 1", "needs [stop] max_items"),
        ("[prior]\ncovariance = [[1, 2], [2, 1]]", "[prior] covariance is not positive definite"),
        ("[prior]\ncovariance = [[1, 0.5], [0, 1]]", "[prior] covariance is not symmetric"),
        ("[prior]\ncovariance = [[1, 0], [0]]", "rows of equal length"),
        ("[prior]\nmean = [0, 0, 0]", "the prior has 3 traits, but the bank has 2"),
        ("[content]\nattribute = 'area'\nproportions = {algbra = 1}", "Did you mean 'algebra'?"),
        ("[stop", "this is not valid TOML"),
    ],
)
def test_a_bad_design_names_its_file_table_and_cause(design_with, text, message):
    with pytest.raises(ogive.InputError, match=rf"design\.toml: .*{re.escape(message)}"):
        design_with(text)


@pytest.mark.parametrize("table", TABLES)
def test_no_complaint_is_in_pydantics_words(table):
    odd = ["x", "", -1, 1.5, 1e30, np.nan, True, [], [1, 2, 3], [[1, "x"]], {"a": []}, b"\xff"]
    theirs = "Input|should|valid |validation|pattern|Field|Tuple|constrained|function-|something"
    complaints = []
    for key, value in product(TABLES[table].model_fields, odd):
        try:
            TABLES[table].of({key: value}, table)
        except ogive.InputError as error:
            complaints.append(str(error))
    assert complaints
    assert [text for text in complaints if re.search(theirs, text)] == []


def test_words_may_be_in_any_case_and_numbers_in_quotes(design_with):
    text = "[estimate]\nmethod = 'EAP'\n[stop]\nse = '0.5'\npreset = 'PROMIS-adult'\n"
    assert (
        design_with(text).fingerprint
        == design_with(text.lower().replace("'0.5'", "0.5")).fingerprint
    )
    assert design_with("[select]\ncriterion = 'KL'").start().item
    assert ogive.score(oracle.three_items(), [1, 1, 0], "MLE").theta == pytest.approx(
        0.803, abs=1e-3
    )


def test_only_the_bank_is_required(design_with):
    design = design_with("")
    assert (design.estimate.method, design.select.criterion) == ("eap", "a-optimal")
    assert ogive.Design(oracle.random_bank(1, 10, 5)).estimate.method == "map"


def test_a_written_design_reads_back_as_itself(tmp_path):
    design = ogive.Design(
        oracle.random_bank(1, 12, 2),
        prior=ogive.Normal([0, 1], [[1, 0.3], [0.3, 2]]),
        final={"method": "mle", "bounds": (-4, 4)},
        select={"criterion": "tests.engine.session.test_sessions:Easiest", "opening": ["i3"]},
        stop={"se": [0.3, np.inf], "preset": "promis-adult"},
    )
    ogive.write_bank(design.bank, tmp_path / "bank.csv")
    ogive.write_design(design, tmp_path / "design.toml")
    assert ogive.read_design(tmp_path / "design.toml").fingerprint == design.fingerprint
    assert ogive.read_design(tmp_path / "design.toml", {"stop.max_items": 5}).stop.max_items == 5


def test_a_rule_whose_settings_would_be_lost_is_not_written(tmp_path):
    design = ogive.Design(oracle.three_items(), select={"criterion": MirtcatKl(0.2)})
    with pytest.raises(ogive.InputError, match="MirtcatKl holds settings of its own"):
        ogive.write_design(design, tmp_path / "design.toml")
