"""A calibration as a folder, from which a test can be run as it stands."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, get_type_hints

import polars as pl

from ogive._core.arguments import shown
from ogive._core.errors import InputError
from ogive.calibration.analysis.likelihood_ratio import Likelihood, model_and_data
from ogive.calibration.diagnostics.flags import Flag
from ogive.calibration.result import Calibration
from ogive.engine.design import Design
from ogive.io import toml_text
from ogive.io.banks.writing import write_bank
from ogive.io.designs import Tables, files_of, read_tables, tables_text, write_design
from ogive.io.output import Destination, check_not_input, whole_folder, write_table, write_text
from ogive.io.paths import local_path
from ogive.io.problems import warn
from ogive.irt import Bank
from ogive.simulation.statistics.measures import plain_data

_FIGURES = (
    "verdict",
    "converged",
    "cycles",
    "people",
    "answers",
    "parameters",
    "log_likelihood",
    "max_log_likelihood",
    "aic",
    "bic",
)


FORMAT_VERSION = 1
#: The statistics that are written as `<name>.csv`, where they can be computed.
_TABLES = ("items", "distractors", "q3", "dif", "dtf", "loadings")
_BANK, _DESIGN, _PROBLEMS = "bank.csv", "design.toml", "problems.csv"
_SUMMARY, _REPORT = "summary.json", "report.html"
#: The parts of a design file that hold only for the bank beside it.
_OURS = ("version", "bank", "benchmark")


def write_calibration(fit: Calibration, folder: Destination, analysis: bool) -> None:
    with calibration_folder(folder, fit.inputs) as draft:
        write_files(fit, draft, local_path(folder), analysis)


def input_files(*sources: object) -> tuple[Path, ...]:
    """The files behind those of a calibration's inputs that are paths, banks or designs."""
    files: list[Path] = []
    for source in sources:
        if isinstance(source, str | os.PathLike):
            files += files_of(local_path(source).absolute())
        elif isinstance(source, Design | Bank):
            files += (source.bank if isinstance(source, Design) else source).files
    return tuple(files)


def calibration_folder(folder: Destination, inputs: Iterable[Path]) -> AbstractContextManager[Path]:
    """A draft whose files all appear at once, in place of an earlier calibration's.

    It replaces none of the `inputs`, and no bank, design or summary that came from elsewhere.
    """
    target, read = local_path(folder), list(inputs)
    earlier = _earlier_files(target)
    for name in (_BANK, _DESIGN, _PROBLEMS, _SUMMARY, *sorted(earlier)):
        check_not_input(target / name, *read)
    foreign = [] if (target / _PROBLEMS).exists() else [_BANK, _DESIGN]
    if "log_likelihood" not in _earlier_summary(target):
        foreign.append(_SUMMARY)
    for name in foreign:
        if (path := target / name).exists():
            cause = "is not from a calibration, and would be lost"
            raise InputError(f"{path} {cause}. Choose another folder.")
    return whole_folder(folder, outdated=earlier)


def write_files(fit: Calibration, folder: Path, target: Path, analysis: bool) -> None:
    """Write into the draft `folder` that is to become `target`, after any report."""
    write_bank(fit.design.bank, folder / _BANK)
    write_design(fit.design, folder / _DESIGN)
    tables = toml_text.parse((folder / _DESIGN).read_text("utf-8"))
    write_text(tables_text(_with_edits(tables, target)), folder / _DESIGN)
    schema = dict.fromkeys(Flag._fields, pl.String)
    write_table(pl.DataFrame(fit.problems, schema, orient="row"), folder / _PROBLEMS)
    summary: dict[str, Any] = {"format_version": FORMAT_VERSION}
    summary |= {name: getattr(fit, name) for name in _FIGURES}
    summary |= {"items": len(fit.bank), "traits": fit.bank.traits, "prior": fit.prior.settings()}
    summary |= fit.factors.summary()
    if fit.estimates.answers.weights is not None:
        summary["effective_people"] = fit.estimates.answers.size
    if fit.groups:
        summary["groups"] = {
            name: {"people": people} | prior.settings()
            for name, (people, prior) in fit.groups.items()
        }
    summary |= model_and_data(fit.estimates) | {"report": (folder / _REPORT).exists()}
    summary["design"] = {name: table for name, table in tables.items() if name not in _OURS}
    if analysis:
        summary["model_fit"] = plain_data(fit.model_fit.to_dict())
        summary["not_computed"] = fit.model_fit.not_computed
        summary["tables"] = list(_write_tables(fit, folder, target))
    write_text(json.dumps(summary, indent=2) + "\n", folder / _SUMMARY)


def likelihood_of(fit: object) -> Likelihood:
    """Of a calibration, or of the one that was written to a folder."""
    if isinstance(fit, Calibration):
        figures = {name: getattr(fit, name) for name in _FIGURES if name in Likelihood._fields}
        return Likelihood(**figures, **model_and_data(fit.estimates))
    if not isinstance(fit, str | os.PathLike):
        raise InputError(f"a fit is {shown(fit)}, but must be a Calibration or its folder.")
    try:
        summary = json.loads((local_path(fit) / _SUMMARY).read_bytes())
        return Likelihood._make(kind(summary[k]) for k, kind in get_type_hints(Likelihood).items())
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{fit} has no {_SUMMARY} that says which responses were fitted, and how well. "
            "Write the folder with `ogive calibrate`."
        ) from None


def _write_tables(fit: Calibration, folder: Path, target: Path) -> Iterator[str]:
    ours = _earlier_files(target)
    for name in _TABLES:
        try:
            table, file = getattr(fit, name), f"{name}.csv"
        except InputError:
            continue  # It does not apply, or else the printed findings say why it is missing.
        if file not in ours and (target / file).exists():
            warn(f"{target / file} is not from a calibration, so it was left as it is.")
        else:
            write_table(table, folder / file)
            yield file


def _with_edits(tables: Tables, folder: Path) -> Tables:
    """With each setting that the user has added or changed since the folder's last calibration."""
    if not (path := folder / _DESIGN).exists():
        return tables
    found = read_tables(path)[1]
    # A summary from 0.1 does not say, and these are the tables that every calibration writes.
    written = _earlier_summary(folder).get("design") or {
        name: found.get(name, {}) for name in ("prior", "responses")
    }
    edited, kept = dict(tables), []
    for name, table in found.items():
        if name not in _OURS and isinstance(table, dict):
            before = written.get(name, {})
            if edits := {key: value for key, value in table.items() if value != before.get(key)}:
                edited[name] = tables.get(name, {}) | edits
                kept.append(f"[{name}] {', '.join(edits)}")
    if kept:
        warn(f"{path} keeps your own settings: {'; '.join(kept)}.")
    return edited


def _earlier_files(folder: Path) -> set[str]:
    """Those that a calibration says it wrote here. Any other items.csv is the user's own."""
    summary = _earlier_summary(folder)
    listed = summary["tables"] if isinstance(summary.get("tables"), list) else []
    tables = {f"{name}.csv" for name in _TABLES if f"{name}.csv" in listed}
    return tables | {_REPORT} if summary.get("report") is True else tables


def _earlier_summary(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / _SUMMARY).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
