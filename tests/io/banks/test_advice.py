"""A file is refused with advice, and taking that advice gives the right result."""

from pathlib import Path

import pytest

from ogive import InputError, read_bank, score
from tests.io.banks.test_layouts import GRADED, PCM, RASCH, THREE_PL, TWO_PL, assert_gives, binary

pytestmark = pytest.mark.filterwarnings("error")


def test_a1_beside_thresholds_is_the_slope():
    folder = Path(__file__).parents[1] / "cases" / "graded_a1"
    with pytest.raises(InputError, match='Set model to "graded"'):
        read_bank(folder / "bank.csv")
    bank = read_bank(folder / "bank.csv", model="graded")
    with pytest.warns(UserWarning, match="no 0"):
        assert score(bank, folder / "answers.csv").theta[0, 0] == pytest.approx(1.559, abs=5e-4)


@pytest.mark.parametrize(
    ("text", "advice", "corrected", "model", "expected"),
    [
        ("b,steepness\n0.5,2.5", "Rename it a if it is", "b,a\n0.5,2", None, TWO_PL),
        ("b,p_value\n0.5,0.4", 'set model = "rasch"', "b,p_value\n0.5,0.4", "rasch", RASCH),
        ("deltaj1,deltaj2,fit\n1,-0.5,1.1", 'model = "pcm"', None, "pcm", PCM),
        (
            "a,b,guess\n2,0.5,0.2",
            "lower if it is the chance",
            "a,b,lower\n2,0.5,0.2",
            None,
            THREE_PL,
        ),
        ("a,b,alpha\n2,0.5,0.8", "Only if they do not", "a,b,note_alpha\n2,0.5,0.8", None, TWO_PL),
        ("a,b,scaling\n2,0.5,1", "give the setting D", "a,b\n2,0.5", None, TWO_PL),
        (
            "model,a,b,b1,b2\ngraded,2,0.25,-1.25,0.25",
            "add it to each of them",
            "model,a,b,b1,b2\ngraded,2,,-1,0.5",
            None,
            GRADED,
        ),
        (
            "discrimination,difficulty,guessing,slipping\n2,0.5,0,0.05",
            "upper is 1 minus the chance of a slip",
            "a,b,lower,upper\n2,0.5,0,0.95",
            None,
            binary(0.4, 0, 0.95),
        ),
        (
            "a,b,c,d\n2,0.5,0,0.5",
            "very low for an upper asymptote",
            "a,b,lower,upper\n2,0.5,0,0.5",
            None,
            binary(0.4, 0, 0.5),
        ),
    ],
)
def test_advice_on_a_bank_leads_to_its_probabilities(text, advice, corrected, model, expected):
    with pytest.raises(InputError, match=advice):
        read_bank(text.encode())
    assert_gives(read_bank((corrected or text).encode(), model=model), [expected])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a1,b1,b2,c\n1,0,1,0", "gpcmIRT, rsm and grsm"),
        ("a1,a2,b,g,u\n1,1,0,0,1", "leave IRTpars off"),
        ("b,Steigung\n1,1.2\n0,2.1\n1,-", "steigung could be one"),
        ("model,old_a1,b1,b2\ngraded,1.5,0,1", "old_a1 could be one"),
    ],
)
def test_a_parameter_is_never_advised_away(text, cause):
    with pytest.raises(InputError, match=cause):
        read_bank(text.encode())


def test_whole_numbers_and_wording_are_not_taken_for_slopes():
    bank = read_bank(b"b,grade,seconds,option1,option2,key,se_b\n0.5,3,42.5,0.5,1.5,1,0.1")
    assert_gives(bank, [RASCH])
