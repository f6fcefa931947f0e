"""Whatever is passed to a public function or a documented method, only `InputError` comes out.

Everything in `ogive.__all__` and among the plots is found by inspection. A call starts from the
valid arguments in `good`, by their names, and one or two of them are spoilt. A new function whose
required arguments have new names fails until they are listed there.
"""

import inspect
import io
import pickle
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

import ogive
from ogive.engine.settings.tables import TABLES
from ogive.reports import plots
from tests import oracle
from tests.api.public import documented_methods

pytestmark = pytest.mark.filterwarnings("ignore")

BANK = oracle.three_items(attributes={"area": list("aab")})
DESIGN = ogive.Design(BANK, stop={"max_items": 2, "cuts": [0]}, exposure={"max_rate": 1})
PANEL = ogive.Design(BANK, multistage={"modules": {"all": BANK.ids}}, final={"method": "tcc"})
ANSWERS = np.array([[1, 1, 0], [1, 0, 0], [0, 1, 1], [0, 0, 1], [1, 1, 1]])


def wrong_values():
    """Made afresh each time, as iterators get used up. No text names a file outside the folder."""
    scalars = [None, True, -1, 0, 2, 1.5, 10**30, np.nan, np.inf, 1j, "", "x", "12", "\0", b"\xff"]
    lists = [[], [None], ["x"], [1, 2], [[]], [[1], [1, 2]], [[[1]]], [{}], [("x", [])], (), {1}]
    tables = [{}, {"x": None}, {1: 2}, {"a": [1], "b": [1, 2]}, {"stop.se": {}}]
    arrays = [np.array(1), np.empty((0, 3)), np.ones((2, 2, 2)), np.array(["x"]), np.ones((1, 7))]
    frames = [pl.DataFrame(), pl.Series([1]), pd.DataFrame({"x": [[1]]}), pd.Series(["x"])]
    others = [object(), len, int, Path("absent/x"), io.BytesIO(), iter([None]), range(2)]
    ours = [
        BANK,
        DESIGN,
        ogive.Normal([0, 0]),
        ogive.Normal([[0], [1]]),
        ogive.Answer(1, "x", 2, []),
    ]
    ours.insert(0, ogive.Design(BANK.select(["1", "2"])).exposure_counts())
    return [*scalars, *lists, *tables, *arrays, *frames, *others, *ours, [ours[-1]]]


NESTED = st.recursive(
    st.none() | st.booleans() | st.integers(-3, 5) | st.floats() | st.text("ab1. ", max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab1", max_size=2), inner),
    max_leaves=6,
)


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    """Valid arguments by name, or by `function.name` where they differ, and objects by class."""
    folder = tmp_path_factory.mktemp("good")
    ogive.write_bank(BANK, folder / "bank.csv")
    ogive.write_design(DESIGN, folder / "design.toml")
    session, study = DESIGN.start(1), ogive.simulate(DESIGN, 3)
    designs = {"one": DESIGN, "two": DESIGN.replace(exposure=None)}
    fit = ogive.calibrate(np.tile(ANSWERS, (20, 1)), "rasch", group=["a", "b"] * 50)
    by_function = {
        "read_design.path": folder / "design.toml",
        "read_bank.source": folder / "bank.csv",
        "read_responses.source": {"1": [0, 1]},
        "write_report.path": "report.html",
        "estimate_prior.bank": BANK,
        "estimate_prior.responses": ANSWERS,
        "calibrate.max_cycles": 2,
        "likelihood.responses": [1, 1, 0],
        "log_likelihood.responses": [1, 1, 0],
        "score.responses": ogive.read_responses(ANSWERS, BANK),
        "ellipses.source": ogive.score(oracle.random_bank(1, 2, 2), [1, 0]),
        **{f"{name}.ax": Figure().add_subplot() for name in plots.__all__},
        **dict.fromkeys(
            map(
                "{}.design".format, ("evaluate", "panel", "module_information", "route_information")
            ),
            PANEL,
        ),
        **{f"{name}.self": PANEL.start() for name in ("draft", "mark", "submit")},
        **{f"{name}.item": "1" for name in ("draft", "mark")},
        "difference.design": "one",
        "run.answer": lambda item: 1,
        **{f"{name}.examinees": 3 for name in ("simulate", "simulate_blocks", "compare")},
        "sympson_hetter.examinees": 3,
    }
    by_name = {
        "bank": BANK,
        "reference": BANK,
        "fits": [fit, fit],
        "design": DESIGN,
        "designs": designs,
        "responses": ANSWERS,
        "theta": [0.0],
        "study": study,
        "found": study,
        "fit": fit,
        "path": "out.csv",
        "folder": "out",
        "slopes": [1, 1],
        "intercepts": [0, 1],
        "items": ["1"],
        "item": session.item,
        "response": 1,
        "answers": [("1", 1)],
        "text": session.to_json(),
        "exposure": DESIGN.exposure_counts(),
        "session": session,
        "less": "two",
        "point": 0.5,
        "name": "area",
        "attributes": {"form": list("xyz")},
        "prior": ogive.Normal(),
    }
    objects = [BANK, DESIGN, session, study, study.scores, study.summary(), ogive.Normal()]
    objects += [
        ogive.compare(designs, 3),
        ogive.posterior(BANK, ANSWERS),
        fit.model_fit,
        ogive.evaluate(PANEL),
        fit.factors,
        ogive.explain(DESIGN.replace(exposure=None)),
    ]
    return by_function | by_name | {type(thing): thing for thing in objects}


def public():
    """Each function, each class that users construct, and each method that the manual shows."""
    yield from ((plots, name) for name in plots.__all__)
    for name in ogive.__all__:
        thing = getattr(ogive, name)
        if not inspect.isclass(thing) or "Parameters\n" in thing.__doc__:
            yield ogive, name
    for owner, name in documented_methods():
        if not (inspect.isabstract(owner) or owner is ogive.Cohort):
            yield owner, name


CALLABLES = pytest.mark.parametrize(
    ("owner", "name"), list(public()), ids=lambda part: getattr(part, "__name__", part)
)


class Call:
    def __init__(self, good, owner, name):
        self.function = getattr(good.get(f"{name}.self") or good.get(owner, owner), name)
        self.parameters = inspect.signature(self.function).parameters
        is_checked = hasattr(self.function, "__wrapped__")
        self.names, self.valid = ["no_such_keyword"] * is_checked, {}
        for key, parameter in self.parameters.items():
            self.names.append(key)
            if parameter.default is parameter.empty:
                self.valid[key] = good.get(key)
        self.valid |= {key: good[f"{name}.{key}"] for key in self.names if f"{name}.{key}" in good}

    def __call__(self, **changes):
        keywords = self.valid | changes
        first = [keywords.pop(k) for k, p in self.parameters.items() if p.kind is p.POSITIONAL_ONLY]
        result = self.function(*first, **keywords)
        return list(result) if isinstance(result, Iterator) else result


def escapes(call, changes):
    try:
        call(**changes)
    except ogive.InputError:
        pass
    except Exception as error:
        return [f"{changes!r:.70}: {error!r:.100}"]
    return []


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@CALLABLES
def test_only_input_errors_come_out(good, owner, name):
    call = Call(good, owner, name)
    call()  # The valid call must work, or every other would stop at the same fault.
    spoilt = ({key: value} for key in call.names for value in wrong_values())
    assert [fault for changes in spoilt for fault in escapes(call, changes)] == []

    @settings(max_examples=10)
    @given(st.dictionaries(st.sampled_from(call.names), NESTED, min_size=1, max_size=2))
    def in_pairs(changes):
        assert escapes(call, changes) == []

    if call.names:
        in_pairs()


@pytest.mark.parametrize("table", TABLES)
def test_nor_from_any_setting_of_a_design(table):
    def begin(**settings):
        design = ogive.Design(BANK, **{table: settings})
        return design.start(exposure=design.exposure_counts())

    spoilt = ({key: value} for key in TABLES[table].model_fields for value in wrong_values())
    assert [fault for changes in spoilt for fault in escapes(begin, changes)] == []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: ogive.simulate("design.toml", 5),
            "design is 'design.toml', but must be a Design.",
        ),
        (lambda: ogive.simulate(DESIGN, seen="12"), "seen is '12', but must be a list"),
        (lambda: DESIGN.start(sen=["1"]), "sen is not a keyword here. Did you mean 'seen'?"),
    ],
)
def test_the_message_names_the_argument_and_what_it_must_be(call, message):
    with pytest.raises(ogive.InputError, match=re.escape(message)):
        call()


def test_numpys_numbers_and_columns_are_as_good_as_pythons():
    design = DESIGN.replace(prior={"by": "grade", "groups": {"3": {"mean": 0.5}}})
    for groups in (np.array([3, 3]), pd.Series([3, 3]), pl.Series(["3", "3"])):
        assert len(ogive.simulate(design, np.int32(2), seed=np.uint8(1), groups=groups)) == 2
    assert design.start(group=3, seen=iter(["1"])).theta == pytest.approx(0.5)
    assert pickle.loads(pickle.dumps(ogive.score)) is ogive.score
