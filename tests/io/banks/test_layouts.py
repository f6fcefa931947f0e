"""Each layout is checked against its own program's formula, written out here."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

from ogive import Design, InputError, Normal, read_design, score
from ogive.io.banks import layouts, recognition
from ogive.io.banks.layouts.layout import Layout
from ogive.io.banks.reading import inspect_bank, read_bank

pytestmark = pytest.mark.filterwarnings("error")

THETA = 0.7


def binary(z, lower=0.0, upper=1.0):
    right = lower + (upper - lower) * expit(z)
    return [1 - right, right]


def graded(*z):
    return -np.diff([1, *expit(z), 0])


def steps(a, *b):
    return softmax([0, *np.cumsum(a * (THETA - np.array(b)))])


TWO_PL = binary(2 * (THETA - 0.5))
THREE_PL = binary(2 * (THETA - 0.5), 0.2)
FOUR_PL = binary(2 * (THETA - 0.5), 0.2, 0.9)
RASCH = binary(THETA - 0.5)
GRADED = graded(2 * (THETA + 1), 2 * (THETA - 0.5))
GPCM, PCM = steps(2, 1, -0.5), steps(1, 1, -0.5)
NOMINAL = softmax([0, 1.2 * THETA + 0.3, -0.8 * THETA - 1])

LAYOUTS = [
    ("ogive", "id,a,b,lower,upper\nx,2,0.5,0.2,0.9", [FOUR_PL]),
    ("ogive", "id,a,intercept\nx,2,-1", [TWO_PL]),
    ("ogive", "id,b\nx,0.5", [RASCH]),
    ("ogive", "id,model,a,b\nx,Rasch,,0.5\ny,2PL,2,0.5", [RASCH, TWO_PL]),
    ("ogive", ",a,b\n0,-2,0.5", [TWO_PL[::-1]]),
    (
        "ogive",
        "id,model,a,b,b1,b2\nx,,2,0.5,,\ny,graded,2,,-1,0.5\nz,partial credit,2,,1,-0.5",
        [TWO_PL, GRADED, GPCM],
    ),
    (
        "ogive",
        "model,a,intercept1,intercept2,weight1,weight2\nnominal,2,0.3,-1,0.6,-0.4",
        [NOMINAL],
    ),
    ("mirt", '"","a1","d","g","u"\n"x",2,-1,0.2,0.9', [FOUR_PL]),
    ("mirt", "X,a1,d,g,u\nx,2,-1,0,1", [TWO_PL]),
    ("mirt", "Unnamed: 0,a1,d1,d2\nx,2,2,-1\ny,2,-1,NA", [GRADED, TWO_PL]),
    ("mirt", ",a1,ak0,ak1,ak2,d0,d1,d2\nx,2,0,1,2,0,-2,-1", [GPCM]),
    ("mirt", ",a1,ak0,ak1,ak2,d0,d1,d2\nx,2,1,1.6,0.6,5,5.3,4", [NOMINAL]),
    (
        "mirt",
        ",d2,a1,d,g,u,d1,ak0,ak1,ak2,d0\nx,NA,2,-1,0.2,1,NA,NA,NA,NA,NA\n"
        "y,-1,2,NA,NA,NA,2,NA,NA,NA,NA\nz,-1,2,NA,NA,NA,-2,0,1,2,0",
        [THREE_PL, GRADED, GPCM],
    ),
    ("mirt-irt", ",a,b,g,u\nx,2,0.5,0.2,0.9", [FOUR_PL]),
    ("mirt-irt", ",a1,b,g,u\nx,2,0.5,0.2,0.9", [FOUR_PL]),
    ("ltm", '"","Gussng","Dffclt","Dscrmn"\n"x",0.2,0.5,2', [THREE_PL]),
    ("ltm", "id,Gussng,b,Dscrmn\nx,0.2,0.5,2", [THREE_PL]),
    ("ltm-grm", ",Extrmt1,Extrmt2,Dscrmn\nx,-1,0.5,2", [GRADED]),
    ("ltm-gpcm", ",Catgr.1,Catgr.2,Dscrmn\nx,1,-0.5,2", [GPCM]),
    ("catr", "a,b,c,d\n2,0.5,0.2,0.9", [FOUR_PL]),
    ("catr", "id,a,b,c\nx,2,0.5,0.2", [THREE_PL]),
    ("catr", '"a"\t"b"\t"c"\t"d"\n"1"\t2\t0.5\t0.2\t0.9\n"2"\t2\t0.5\t0\t1', [FOUR_PL, TWO_PL]),
    ("jscat", "discrimination,difficulty,guessing,slipping\n2,0.5,0.2,0.9", [FOUR_PL]),
    ("catr-grm", "alphaj,betaj1,betaj2\n2,-1,0.5\n2,0.5,NA", [GRADED, TWO_PL]),
    ("catr-mgrm", "alphaj,bj,c1,c2\n2,0.25,1.25,-0.25", [GRADED]),
    ("catr-gpcm", "deltaj1,deltaj2\n1,-0.5", [PCM]),
    ("catr-gpcm", "alphaj,deltaj1,deltaj2\n2,1,-0.5", [GPCM]),
    ("catr-rsm", "lambdaj,delta1,delta2\n0.25,0.75,-0.75", [PCM]),
    ("catr-nrm", "alpha1,c1,alpha2,c2\n1.2,0.3,-0.8,-1", [NOMINAL]),
    (
        "testdesign",
        "ID,MODEL,PAR1,PAR2,PAR3\nu,1PL,0.5,,\nv,2PL,2,0.5,\nw,3PL,2,0.5,0.2\n"
        "x,PC,1,-0.5,\ny,GPC,2,1,-0.5\nz,GR,2,-1,0.5",
        [RASCH, TWO_PL, THREE_PL, PCM, GPCM, GRADED],
    ),
    ("testdesign", "ID,MODEL,PAR1,PAR2,PAR3\nx,4,1,-0.5,\ny,6,2,-1,0.5", [PCM, GRADED]),
    ("promis", "itemID,a,CB1,CB2,NCAT\nx,2,-1,0.5,3\ny,2,0.5,0,2", [GRADED, TWO_PL]),
    ("promis", "item_id,item_model,a,cb1,cb2\nx,GR,2,-1,0.5", [GRADED]),
    (
        "flexmirt",
        "1\tx\t1\t1\t2\t2\t-1\t2\n1\ty\t1\t1\t1\t2\t-1.3862943611199\t-1\t2\n"
        "1\tz\t1\t1\t2\t3\t2\t-1\t2\n0\tGroup1\t1\t1\t0\t0.0\t1.0\n",
        [TWO_PL, THREE_PL, GRADED],
    ),
]


def assert_gives(bank, expected):
    for found, wanted in zip(bank.probabilities(THETA), expected, strict=True):
        assert_allclose(found, np.pad(wanted, (0, len(found) - len(wanted))), atol=1e-12)


@pytest.mark.parametrize(("layout", "text", "expected"), LAYOUTS)
def test_each_layout_is_recognised_and_gives_its_probabilities(layout, text, expected):
    reading = inspect_bank(text.encode())
    assert reading.layout.name == layout
    assert_gives(reading.bank, expected)
    assert read_bank(text.encode(), layout=layout).fingerprint == reading.bank.fingerprint


def test_mirts_intercept_is_neither_a_difficulty_nor_an_asymptote():
    assert read_bank(b"a1,d,g,u\n2,-1,0,1").probabilities(0.5)[0, 1] == pytest.approx(0.5)


@pytest.mark.parametrize(("model", "expected"), [("graded", GRADED), ("GPCM", steps(2, -1, 0.5))])
def test_thresholds_need_their_model_declared(model, expected):
    with pytest.raises(InputError, match="Set model"):
        read_bank(b",a,b1,b2\nx,2,-1,0.5")
    assert_gives(read_bank(b",a,b1,b2\nx,2,-1,0.5", model=model), [expected])
    mixed = b",a,b,g,u,b1,b2\nx,2,0.5,0.2,1,NA,NA\ny,2,NA,NA,NA,-1,0.5"
    assert_gives(read_bank(mixed, model=model), [THREE_PL, expected])


def test_an_ambiguous_header_is_refused_until_its_layout_is_named():
    for text, layout, expected in [
        (b"a,d\n2,-1", "mirt", TWO_PL),
        (b"a,b,d\n2,0.5,0.9", "catr", binary(2 * (THETA - 0.5), 0, 0.9)),
        (b"2,0.5,0.2,0.9", "catr", FOUR_PL),
        (b"2,-1,0.2,0.9", "mirt", FOUR_PL),
    ]:
        with pytest.raises(InputError, match="layout"):
            read_bank(text)
        assert_gives(read_bank(text, layout=layout), [expected])


def test_D_scales_slopes_and_intercepts_alike():
    expected = [binary(1.702 * 2 * (THETA - 0.5))]
    assert_gives(read_bank({"a": [2], "b": [0.5]}, D=1.702), expected)
    assert_gives(read_bank({"a": [2], "intercept": [-1]}, D=1.702), expected)
    with pytest.raises(InputError, match="mirt parameters assume 1, so leave D out"):
        read_bank(b"a1,d,g,u\n2,-1,0,1", D=1.702)
    assert_gives(read_bank(b"alpha1,c1,alpha2,c2\n1.2,0.3,-0.8,-1", D=1.702), [NOMINAL])


def test_several_traits():
    expected = binary(1.5 * 0.2 - 0.5 * 1 + 0.3)
    for text, traits in [
        (b"id,a_verbal,a_numeric,intercept\nx,1.5,-0.5,0.3", ("verbal", "numeric")),
        (b"ID,A_VERBAL,A_NUMERIC,INTERCEPT\nx,1.5,-0.5,0.3", ("verbal", "numeric")),
        (b",a2,a1,d,g,u\nx,-0.5,1.5,0.3,0,1", ("t1", "t2")),
        (b"1\tx\t1\t2\t2\t2\t0.3\t1.5\t-0.5", ("t1", "t2")),
    ]:
        bank = read_bank(text)
        assert bank.traits == traits
        assert_allclose(bank.probabilities([0.2, 1])[0], expected)


COLUMNS = {"id": ["007", "x"], "a": [2, 2.0], "b": [0.5, 0.5], "lower": [0.2, None]}


@pytest.mark.parametrize(
    "source",
    [
        COLUMNS,
        COLUMNS | {"a": 2, "lower": np.array([0.2, np.nan])},
        pl.DataFrame(COLUMNS, strict=False),
        pl.LazyFrame(COLUMNS, strict=False),
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).convert_dtypes(),
        pd.DataFrame(COLUMNS).set_index("id"),
        pd.DataFrame(COLUMNS).set_index("id").rename_axis(None),
        pd.DataFrame(COLUMNS).to_dict("records"),
    ],
)
def test_tables_in_memory(source):
    bank = read_bank(source)
    assert bank.ids == ("007", "x")
    assert_gives(bank, [THREE_PL, TWO_PL])


def test_a_bare_matrix_is_a_b_c_d():
    assert_gives(read_bank(np.array([[2, 0.5, 0.2, 0.9], [2, 0.5, 0, 1]])), [FOUR_PL, TWO_PL])
    assert_gives(read_bank([[2, 0.5]]), [TWO_PL])
    with pytest.raises(InputError, match="5 columns"):
        read_bank(np.ones((3, 5)))


@pytest.mark.parametrize(
    ("row", "settings", "expected"),
    [
        ([2, -1, 0.5], {"model": "graded"}, GRADED),
        ([2, -1, 0.5, np.nan, np.nan], {"layout": "catr", "model": "GRM"}, GRADED),
        ([2, -1, 0.5], {"layout": "catr-grm"}, GRADED),
        ([2, 0.25, 1.25, -0.25], {"layout": "catr-mgrm"}, GRADED),
        ([2, 1, -0.5], {"model": "gpcm"}, GPCM),
        ([2, 1, -0.5], {"layout": "catr-gpcm"}, GPCM),
        ([1, -0.5], {"model": "pcm"}, PCM),
        ([1, -0.5], {"layout": "catr-pcm"}, PCM),
        ([0.25, 0.75, -0.75], {"layout": "catr-rsm"}, PCM),
        ([1.2, 0.3, -0.8, -1], {"model": "nominal"}, NOMINAL),
    ],
)
def test_a_bare_matrix_follows_its_model_or_layout(row, settings, expected):
    for source in (np.array([row]), ",".join(map(str, row)).replace("nan", "NA").encode()):
        assert_gives(read_bank(source, **settings), [expected])


@pytest.mark.parametrize(
    "settings", [{"model": "partial_credit"}, {"model": "graded", "layout": "mirt"}]
)
def test_a_bare_matrix_whose_slopes_cannot_be_told_is_refused(settings):
    with pytest.raises(InputError, match="Name the columns, or set layout"):
        read_bank(np.array([[2, 1, 0.5, 0.7]]), **settings)


@pytest.mark.parametrize(
    ("text", "model"),
    [
        ("itemtype,a1,d\nideal,1,-1", None),
        ("itemtype,a1,d1,d2\nsequential,1,1,-1", None),
        ("model,itemtype,a1,d1,d2\n,Tutz,1,1,-1", None),
        ("a1,d1,d2\n1,1,-1", "sequential"),
        ("a1,d\n1,-1", "ideal"),
        ("model,a,b1,b2\ngrsm,1,0,1", None),
    ],
)
def test_a_model_that_only_shares_a_header_is_refused_with_no_other_offered(text, model):
    with pytest.raises(InputError, match="cannot be read: its parameters mean something else"):
        read_bank(text.encode(), model=model)


def test_a_stated_model_is_not_overruled_by_mirts_columns():
    with pytest.raises(InputError, match="itemtype does not match the row's columns"):
        read_bank(b"itemtype,a1,d1,d2\ngpcm,1,1,-1")


def test_check_says_what_was_assumed(ogive, save):
    output = ogive("check", save(",a1,d1,d2\nx,2,2,-1"))[1]
    assert "Assumed      graded items, as nothing names their model; not mirt's ideal" in output
    assert "Assumed" not in ogive("check", save(",itemtype,a1,d1,d2\nx,graded,2,2,-1"))[1]
    assert "Assumed      slopes of 1" in ogive("check", save("model,b\nrasch,0"))[1]


FLEXMIRT = "1\tx\t1\t1\t2\t2\t-1\t2\n0\tG\t1\t1\t"


@pytest.mark.parametrize("group", ["0\t0.8\t1.5", "1\t3\t6.0\t0.8\t1.5\t0.2\t0.5\t0.3"])
def test_a_flexmirt_files_group_is_the_prior_unless_one_is_given(save, group):
    bank = read_bank(save(FLEXMIRT + group, "x-prm.txt"))
    theta = np.linspace(-12, 12, 4001)

    def mean_given_right(mean, variance):
        weights = np.exp(-((theta - mean) ** 2) / variance / 2) * expit(2 * theta - 1)
        return pytest.approx(theta @ weights / weights.sum(), abs=1e-4)

    design = read_design(save('[bank]\nfile = "x-prm.txt"', "design.toml"))
    for source in (bank, design, Design(bank.select(["x"]), **design.settings())):
        assert score(source, [1]).theta[0, 0] == mean_given_right(0.8, 1.5)
    assert score(bank, [1], prior=Normal(0, 1)).theta[0, 0] == mean_given_right(0, 1)
    assert score(Design(bank, prior={"mean": 0}), [1]).theta[0, 0] == mean_given_right(0, 1)


def test_a_flexmirt_group_in_several_traits():
    bank = read_bank(b"1\tx\t1\t2\t2\t2\t0\t1\t1\n0\tG\t1\t2\t0\t0\t1\t1\t0.5\t2")
    prior = Design(bank).prior
    assert (prior.mean.tolist(), prior.covariance.tolist()) == ([0, 1], [[1, 0.5], [0.5, 2]])
    with pytest.raises(InputError, match="group G does not give a mean and a covariance"):
        read_bank(f"{FLEXMIRT}0\t0.8\t1.5\t2".encode())


def test_a_new_layout_is_one_entry(monkeypatch):
    columns = {"steilheit": "a", r"schwelle(\d)": r"b\1"}
    added = Layout(
        "new", "", columns, "steilheit schwelle1", "graded", matrix="steilheit schwelle#"
    )
    for module in (layouts, recognition):
        monkeypatch.setattr(module, "LAYOUTS", (*module.LAYOUTS, added))
    assert_gives(read_bank(b"id,Steilheit,Schwelle1,Schwelle2\nx,2,-1,0.5"), [GRADED])
    assert_gives(read_bank(b"2,-1,0.5", layout="new"), [GRADED])
