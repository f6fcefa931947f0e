"""A calibration's item and model statistics, in words and tables."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import polars as pl

from ogive._core.errors import InputError
from ogive._core.text import counted, listing
from ogive.calibration.result import Calibration
from ogive.irt.wording import wording_of
from ogive.reports.findings.view import UNKNOWN, TextTable, View, number

_MOST_ROWS, _MOST_PAIRS, _MOST_EIGENVALUES = 2000, 10, 6

#: For each column that a table shows: its heading and its format. "p" is for p-values.
Columns = Mapping[str, tuple[str, str]]

_ITEMS: Columns = {
    "id": ("Item", ""),
    "n": ("N", ",d"),
    "mean": ("Mean", ".2f"),
    "item_rest": ("Item-rest r", ".2f"),
    **{
        f"{test}{part}": (heading, form)
        for test, name in (("s_x2", "S-X²"), ("lm", "LM χ²"))
        for part, heading, form in (
            ("", name, ".2f"),
            ("_df", "df", "d"),
            ("_p", "p", "p"),
            ("_rmsea", "RMSEA", ".3f"),
        )
    },
    "infit": ("Infit", ".2f"),
    "outfit": ("Outfit", ".2f"),
}
_DIF: Columns = {
    "id": ("Item", ""),
    "group": ("Group", ""),
    "x2": ("Wald χ²", ".2f"),
    "df": ("df", "d"),
    "p": ("p", "p"),
    "uniform_p": ("Uniform p", "p"),
    "nonuniform_p": ("Non-uniform p", "p"),
    "logits": ("Logits", ".2f"),
    "signed": ("Signed", "+.3f"),
    "unsigned": ("Unsigned", ".3f"),
    "anchor": ("Anchor", ""),
    "flagged": ("Flagged", ""),
}
_DISTRACTORS: Columns = {
    "id": ("Item", ""),
    "option": ("Option", ""),
    "key": ("Key", ""),
    "n": ("N", ",d"),
    "proportion": ("Share", ".1%"),
    "item_rest": ("Item-rest r", "+.2f"),
    "mean_theta": ("Mean θ", "+.2f"),
    "likely_key": ("Likely key", ""),
}
_Q3: Columns = {
    "id": ("Item", ""),
    "other": ("With", ""),
    "n": ("N", ",d"),
    "q3": ("Q3", ".3f"),
    "adjusted": ("Less the mean", ".3f"),
}
_FITS: Columns = {
    "fit": ("Fit", ""),
    "parameters": ("Parameters", ",d"),
    "log_likelihood": ("Log-likelihood", ",.2f"),
    "aic": ("AIC", ",.1f"),
    "bic": ("BIC", ",.1f"),
    "against": ("Against", ""),
    "x2": ("χ²", ".2f"),
    "df": ("df", "d"),
    "p": ("p", "p"),
}


def analysis_view(fit: Calibration) -> View:
    """Whatever cannot be computed is named among the conclusions."""
    found, notes = fit.model_fit.to_dict(), fit.model_fit.not_computed
    tables = [*_model_tables(fit, found)]
    details = [*_thresholds_table(fit), _items_table(fit)]
    conclusions = list(_model_conclusions(fit, found))
    optional: list[Callable[[Calibration], View]] = [_dependence]
    optional += [_dif] * bool(fit.groups) + [_distractors] * fit.has_choices
    for part in optional:
        try:
            view = part(fit)
        except InputError as error:
            notes.append(str(error))
        else:
            conclusions += view.conclusions
            details += view.details
    return View(conclusions + notes, [], tables, details)


def fits_view(fits: pl.DataFrame) -> View:
    aic, bic = (fits.sort(name)["fit"][0] for name in ("aic", "bic"))
    conclusions = [
        f"AIC and BIC prefer {aic}." if aic == bic else f"AIC prefers {aic}, and BIC {bic}.",
        "A χ² holds only if the fit that it is against is a special case of the one tested."
        if fits["against"].count()
        else "No fit is a special case of another, so there is no likelihood ratio test.",
    ]
    return View(conclusions, tables=[_table("Fits", fits, _FITS)])


def _model_conclusions(fit: Calibration, found: Mapping[str, Any]) -> Iterator[str]:
    if not math.isnan(found["m2"]):
        indices = ", ".join(f"{key.upper()} {found[key]:.3f}" for key in ("rmsea", "srmsr", "cfi"))
        yield f"{fit.model_fit.statistic} is {found['m2']:,.2f} on {found['df']:,} df: {indices}."
    if not math.isnan(found["factors"]):
        first, second = found["eigenvalues"][:2]
        yield (
            f"Parallel analysis finds {counted(found['factors'], 'factor')}; the first two "
            f"eigenvalues are {first:.2f} and {second:.2f}."
        )


def _model_tables(fit: Calibration, found: Mapping[str, Any]) -> Iterator[TextTable]:
    if not math.isnan(found["m2"]):
        header = [
            fit.model_fit.statistic,
            "df",
            "p",
            "RMSEA",
            "90% interval",
            "SRMSR",
            "CFI",
            "TLI",
        ]
        row = [f"{found['m2']:,.2f}", f"{found['df']:,}", _cell(found["p"], "p")]
        row += [number(found["rmsea"]), f"{found['rmsea_lower']:.3f} to {found['rmsea_upper']:.3f}"]
        row += [number(found[key]) for key in ("srmsr", "cfi", "tli")]
        caption = f"On the {found['people']:,} people who answered every item."
        yield TextTable("Model fit", header, [row], caption, labels=0)
    kinds = map(fit.bank.per_trait, ("marginal_reliability", "empirical_reliability", "alpha"))
    rows = [
        [trait, *(number(found[key]) for key in keys)]
        for trait, *keys in zip(fit.bank.traits, *kinds, strict=True)
    ]
    yield TextTable("Reliability", ["Trait", "Marginal", "Empirical", "Alpha"], rows).known()
    if not math.isnan(found["factors"]):
        rows = [
            [name, *(f"{value:.2f}" for value in found[key][:_MOST_EIGENVALUES])]
            for name, key in (("Observed", "eigenvalues"), ("By chance", "parallel_eigenvalues"))
        ]
        caption = "Of the polychoric correlations, and the 95th percentile for independent items."
        yield TextTable("Eigenvalues", ["", *map(str, range(1, len(rows[0])))], rows, caption)


def _thresholds_table(fit: Calibration) -> Iterator[TextTable]:
    """Without nominal items, whose neighbouring categories may cross anywhere."""
    names = filter(re.compile(r"(se_)?(a(_.+)?|b\d*|lower|upper)").fullmatch, fit.items.columns)
    columns = {name: ("SE" if name.startswith("se_") else name, ".3f") for name in names}
    if (ordered := fit.items.filter(pl.col("model") != "nominal")).height:
        yield _table("Slopes and thresholds", ordered, {"id": ("Item", ""), **columns})


def _items_table(fit: Calibration) -> TextTable:
    caption = "S-X² compares observed and expected counts at each sum score."
    if "lm" in fit.items.columns:
        caption = "Gaps or the test's length rule out S-X². LM is the Lagrange multiplier test "
        caption += "for a cubic departure from the curve."
    return _table("Item statistics", fit.items, _ITEMS, f"{caption} Infit and outfit are at θ̂.")


def _dependence(fit: Calibration) -> View:
    pairs = fit.q3.filter(pl.col("n") >= min(50, fit.people)).drop_nulls()
    largest = pairs.sort("q3", descending=True).head(_MOST_PAIRS)
    caption = "Q3 is the correlation of two items' residuals. Over 0.2 suggests local dependence."
    return View([], details=[_table("Largest Q3", largest, _Q3, caption)] * bool(pairs.height))


def _dif(fit: Calibration) -> View:
    flagged, worst = fit.dif.filter("flagged")["id"].to_list(), fit.dtf["unsigned"].to_numpy().max()
    found = f"DIF is flagged in {listing(flagged)}" if flagged else "No item is flagged for DIF"
    level = wording_of(fit.bank).level
    total = f"At equal {level}, groups' expected total scores differ by up to {worst:.2f} points."
    caption = f"The group against the others at equal {level}: the RMS gap between their curves in "
    caption += "logits, and the signed and unsigned differences in expected score."
    totals = {name: (name.replace("_", " ").capitalize(), ".3f") for name in fit.dtf.columns}
    totals = {name: (title.replace("Sd", "SD"), form) for name, (title, form) in totals.items()}
    totals |= {"group": ("Group", ""), "people": ("People", ",d")}
    summed = "Each group's population by the anchors, and its difference in expected total score."
    tables = [
        _table("Differential item functioning", fit.dif, _DIF, caption),
        _table("Differential test functioning", fit.dtf, totals, summed),
    ]
    return View([f"{found}.", total], details=tables)


def _distractors(fit: Calibration) -> View:
    table = fit.distractors
    suspects_first = table.sort(~pl.col("likely_key").any().over("id"), maintain_order=True)
    caption = "Mean θ is that of the option's choosers, from their other items."
    return View([], details=[_table("Distractors", suspects_first, _DISTRACTORS, caption)])


def _table(title: str, frame: pl.DataFrame, columns: Columns, caption: str = "") -> TextTable:
    names = [name for name in columns if name in frame.columns]
    header, forms = zip(*map(columns.__getitem__, names), strict=True)
    rows = [list(map(_cell, row, forms)) for row in frame[names].head(_MOST_ROWS).iter_rows()]
    if frame.height > _MOST_ROWS:
        caption += f" Only the first {_MOST_ROWS:,} of {frame.height:,} rows are shown."
    labels = next(at for at, form in enumerate(forms) if form)
    return TextTable(title, header, rows, caption, labels).known()


def _cell(value: Any, form: str) -> str:
    if value is None:
        return UNKNOWN
    if isinstance(value, bool):
        return "yes" * value
    if form == "p":
        return "<0.001" if value < 0.001 else f"{value:.3f}"
    return number(value, form) if isinstance(value, float) else format(value, form)
