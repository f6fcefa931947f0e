"""The layouts of other programs' banks, each as a mapping onto Ogive's own columns."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from ogive._core.arrays import Floats, Mask
from ogive._core.stored import is_reopening
from ogive.io.banks.models import MODEL_NAMES
from ogive.io.banks.parameters import ParameterTable

_K = r"([1-9]\d*)"


@dataclass(frozen=True)
class Layout:
    """`columns` maps a pattern of lower-case headers to Ogive's name for them.

    A header is recognised if `columns` claims all its parameters and each pattern in `needs`
    is there. `adapt` does any arithmetic that renaming cannot.
    """

    name: str
    meaning: str
    columns: Mapping[str, str]
    needs: str
    model: str = ""
    adapt: Callable[[ParameterTable], None] | None = None
    #: False where the program defines its model without D.
    has_scaling: bool = True

    def claim(self, header: str) -> str | None:
        """Ogive's name for a header, if this layout has one."""
        for pattern, name in self.columns.items():
            if match := re.fullmatch(pattern, header):
                return match.expand(name)
        return None

    def lacks(self, headers: Iterable[str]) -> list[str]:
        given = list(headers)
        needs = map(re.compile, self.needs.split())
        return [need.pattern for need in needs if not any(map(need.fullmatch, given))]


def _mirt(table: ParameterTable) -> None:
    """Each row's model shows in which cells it fills. Category 0 becomes the baseline."""
    intercepts, weights = table.series("intercept", 0), table.series("weight", 0)
    stated = np.array([MODEL_NAMES.get(name, name) for name in table.models])
    softmax = ~np.isnan(intercepts[:, 0])
    weighted = ~np.isnan(weights).all(axis=1)
    table.refuse(weighted & ~softmax, "intercept0", "is blank, but the item has ak columns.")
    if intercepts.shape[1] > 1:
        table.put_series("intercept", intercepts[:, 1:] - np.nan_to_num(intercepts[:, :1]))
        table.models[~np.isnan(intercepts[:, 1])] = "graded"
    table.models[softmax] = "partial_credit"
    if weights.shape[1] > 1:
        weights = weights[:, 1:] - weights[:, :1]
        counting = (weights == np.arange(1, weights.shape[1] + 1)) | np.isnan(weights)
        same_length = (~np.isnan(weights)).sum(axis=1) == (~np.isnan(intercepts[:, 1:])).sum(axis=1)
        nominal = weighted & ~(counting.all(axis=1) & same_length)
        table.models[nominal] = "nominal"
        table.put_series("weight", _only(nominal, weights))
    several = ~np.isnan(intercepts[:, 2:]).all(axis=1)
    agrees = np.where(softmax, np.isin(stated, ("partial_credit", "nominal")), stated == "graded")
    if not is_reopening():
        cause = "does not match the row's columns: d1, d2, … are graded, and with d0 are not."
        table.refuse(several & (stated != "") & ~agrees, "model", cause)


def _modified_graded(table: ParameterTable) -> None:
    table.put_series("b", table["location"][:, None] - table.series("b"))


def _rating_scale(table: ParameterTable) -> None:
    table.put_series("b", table["location"][:, None] + table.series("b"))


#: TestDesign's models in the order of their numbers, with what PAR1, PAR2, … hold.
TESTDESIGN_MODELS = {
    "1pl": ("b1",),
    "2pl": ("a", "b1"),
    "3pl": ("a", "b1", "lower"),
    "pc": ("b",),
    "gpc": ("a", "b"),
    "gr": ("a", "b"),
}


def _testdesign(table: ParameterTable) -> None:
    values = table.series("par")
    count = values.shape[1]
    table.numbers["a"] = np.ones(len(table))
    for number, (model, meanings) in enumerate(TESTDESIGN_MODELS.items(), 1):
        rows = table.of_model(model, str(number))
        table.models[rows] = model
        steps = [f"b{k + 1}" for k in range(max(count - len(meanings), 0) + 1)]
        columns = [*meanings[:-1], *steps] if meanings[-1] == "b" else meanings
        _distribute(table, rows, columns, len(meanings))
    known = table.of_model(*TESTDESIGN_MODELS)
    table.refuse(~known, "model", "must be 1PL, 2PL, 3PL, PC, GPC or GR, or 1 to 6.")


def _flexmirt(table: ParameterTable) -> None:
    """Rows hold the traits, the model and the categories, and then that many parameters."""
    shapes = np.nan_to_num(np.column_stack([table["traits"], table["kind"], table["categories"]]))
    count = table.series("par").shape[1]
    for shape in np.unique(shapes, axis=0):
        rows, (traits, kind, categories) = (shapes == shape).all(axis=1), map(int, shape)
        if kind not in (1, 2) or (kind == 1 and categories != 2):
            table.refuse(rows, "kind", "must be 1 (3PL, two categories) or 2 (graded).")
        elif not (0 < traits <= count and 1 < categories <= count + 1):
            table.refuse(rows, "categories", "and traits do not match the row's parameters.")
        else:
            columns = ["lower"] * (kind == 1) + [f"intercept{k}" for k in range(1, categories)]
            columns += [f"a{trait + 1}" for trait in range(traits)]
            _distribute(table, rows, columns, len(columns))
            table.models[rows] = "graded" if categories > 2 else "logistic"
    table.numbers["lower"] = np.exp(-np.logaddexp(0, -np.nan_to_num(table["lower"], nan=-np.inf)))


def _distribute(table: ParameterTable, rows: Mask, columns: Iterable[str], required: int) -> None:
    """Give these rows' par1, par2, … their meanings, and refuse any left over."""
    names = list(columns)
    for k, name in enumerate(names, 1):
        values = table[f"par{k}"]
        table.numbers[name] = np.where(rows, values, table[name])
        for at in np.flatnonzero(rows).tolist():
            table.row_origins[at, name] = table.origins.get(f"par{k}", f"PAR{k}")
        if k <= required:
            table.refuse(rows & np.isnan(values), f"par{k}", "is blank.")
    for k in range(len(names) + 1, table.series("par").shape[1] + 1):
        extra = f"is given, but this item's model has {len(names)} parameters."
        table.refuse(rows & ~np.isnan(table[f"par{k}"]), f"par{k}", extra)


def _promis(table: ParameterTable) -> None:
    """NCAT says how many thresholds count; some files pad the rest with zeros."""
    thresholds, stated = table.series("b"), table["categories"]
    padding = (np.arange(thresholds.shape[1]) + 1 >= stated[:, None]) & (thresholds == 0)
    thresholds[padding] = np.nan
    table.put_series("b", thresholds)
    found = (~np.isnan(thresholds)).sum(axis=1) + 1
    cause = "must be one more than the number of thresholds."
    table.refuse(~np.isnan(stated) & (stated != found), "categories", cause)


def _only(rows: Mask, values: Floats) -> Floats:
    return np.where(rows[:, None], values, np.nan)


OGIVE = Layout(
    "ogive",
    "Ogive's own",
    {rf"a|a_(?!(?:se|sd|err\w*|std\w*)$).+|lower|upper|(b|intercept){_K}?|weight{_K}": r"\g<0>"},
    needs="",
)
FLEXMIRT = Layout(
    "flexmirt",
    "flexMIRT's parameter file, where guessing is a logit",
    {"traits": "traits", "model number": "kind", "categories": "categories"}
    | {rf"parameter {_K}": r"par\1"},
    needs=r"model\snumber",
    adapt=_flexmirt,
    has_scaling=False,
)
_ASYMPTOTES = {"g": "lower", "u": "upper"}
_LTM_SLOPE = {"dscrmn|a": "a"}

#: In the order in which they are tried. Where two claim a header, they mean the same by it.
LAYOUTS = (
    OGIVE,
    Layout(
        "mirt",
        "R mirt's slopes and intercepts, where d is an intercept",
        {rf"a{_K}": r"a\1", "a": "a1", r"d(\d*)": r"intercept\1", r"ak(\d+)": r"weight\1"}
        | _ASYMPTOTES,
        needs=r"a1|g|d1 d\d*",
        adapt=_mirt,
        has_scaling=False,
    ),
    Layout(
        "mirt-irt",
        "R mirt's IRTpars, where g and u are the asymptotes",
        {"a1?": "a", rf"b{_K}?": r"\g<0>"} | _ASYMPTOTES,
        needs=r"a1? b\d*",
        has_scaling=False,
    ),
    Layout(
        "catr",
        "catR's and catsim's, where d is the upper asymptote",
        {"a": "a", "b": "b", "c": "lower", "d": "upper"},
        needs="b c",
    ),
    Layout(
        "jscat",
        "jsCAT's, where slipping is the upper asymptote",
        {"discrimination": "a", "difficulty": "b", "guessing": "lower", "slipping": "upper"},
        needs="difficulty",
    ),
    Layout(
        "ltm",
        "ltm's binary items",
        _LTM_SLOPE | {"dffclt|b": "b", "gussng": "lower"},
        needs="dscrmn|dffclt|gussng dffclt|b",
        has_scaling=False,
    ),
    Layout(
        "ltm-grm",
        "ltm's graded response model",
        _LTM_SLOPE | {rf"extrmt{_K}": r"b\1"},
        needs="extrmt1",
        model="graded",
        has_scaling=False,
    ),
    Layout(
        "ltm-gpcm",
        "ltm's partial credit model",
        _LTM_SLOPE | {rf"catgr[ _.]?{_K}": r"b\1"},
        needs="catgr.?1",
        model="partial_credit",
        has_scaling=False,
    ),
    Layout(
        "catr-grm",
        "catR's graded response model",
        {"alphaj": "a", rf"betaj{_K}": r"b\1"},
        needs="alphaj betaj1",
        model="graded",
    ),
    Layout(
        "catr-mgrm",
        "catR's modified graded response model",
        {"alphaj": "a", "bj": "location", rf"c{_K}": r"b\1"},
        needs="alphaj bj c1",
        model="graded",
        adapt=_modified_graded,
    ),
    Layout(
        "catr-gpcm",
        "catR's partial credit model, generalised if it has alphaj",
        {"alphaj": "a", rf"deltaj{_K}": r"b\1"},
        needs="deltaj1",
        model="partial_credit",
    ),
    Layout(
        "catr-rsm",
        "catR's rating scale model",
        {"lambdaj": "location", rf"delta{_K}": r"b\1"},
        needs="lambdaj delta1",
        model="partial_credit",
        adapt=_rating_scale,
    ),
    Layout(
        "catr-nrm",
        "catR's nominal response model",
        {rf"alpha{_K}": r"weight\1", rf"c{_K}": r"intercept\1"},
        needs="alpha1 c1",
        model="nominal",
        has_scaling=False,
    ),
    Layout(
        "testdesign",
        "TestDesign's item pool",
        {rf"par{_K}": r"par\1"},
        needs="model par1",
        adapt=_testdesign,
    ),
    Layout(
        "promis",
        "PROMIS's and Firestar's graded items",
        {"a": "a", rf"cb{_K}": r"b\1", "ncat": "categories"},
        needs="a cb1",
        model="graded",
        adapt=_promis,
    ),
    FLEXMIRT,
)
