"""A calibration as a folder, from which a test can be run as it stands."""

import json
from pathlib import Path

import polars as pl

from ogive.calibration.diagnostics.flags import Flag
from ogive.calibration.result import Calibration
from ogive.io.banks.writing import write_bank
from ogive.io.designs import write_design
from ogive.io.output import Destination, whole_folder, write_table, write_text

_FIGURES = (
    "verdict",
    "converged",
    "cycles",
    "people",
    "answers",
    "parameters",
    "log_likelihood",
    "aic",
    "bic",
)


def write_calibration(fit: Calibration, folder: Destination) -> None:
    """Write bank.csv, design.toml, problems.csv and summary.json: all of them, or none."""
    with whole_folder(folder) as draft:
        write_files(fit, draft)


def write_files(fit: Calibration, folder: Path) -> None:
    write_bank(fit.bank, folder / "bank.csv")
    write_design(fit.design, folder / "design.toml")
    schema = dict.fromkeys(Flag._fields, pl.String)
    write_table(pl.DataFrame(fit.problems, schema, orient="row"), folder / "problems.csv")
    summary = {name: getattr(fit, name) for name in _FIGURES}
    summary |= {"items": len(fit.bank), "traits": fit.bank.traits, "prior": fit.prior.settings()}
    if fit.groups:
        summary["groups"] = {
            name: {"people": people} | prior.settings()
            for name, (people, prior) in fit.groups.items()
        }
    write_text(json.dumps(summary, indent=2) + "\n", folder / "summary.json")
