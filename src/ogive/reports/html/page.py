"""The HTML report: the conclusions, the plots and tables, and then how to get them again."""

from collections.abc import Iterable, Mapping
from importlib.resources import files
from typing import Any

import jinja2

from ogive._core.errors import InputError
from ogive.calibration.result import Calibration
from ogive.engine.design import Design
from ogive.io.designs import tables_text
from ogive.reports.findings.analysis import analysis_view
from ogive.reports.findings.calibration import calibration_view, flagged_items
from ogive.reports.findings.comparison import comparison_view
from ogive.reports.findings.study import study_view
from ogive.reports.findings.view import View
from ogive.reports.html.pictures import (
    Picture,
    analysis_pictures,
    calibration_pictures,
    study_pictures,
)
from ogive.simulation.comparison import Comparison
from ogive.simulation.statistics.provenance import shareable_settings, versions
from ogive.simulation.statistics.summary import Summary
from ogive.simulation.study import Study, summarize

Run = Mapping[str, Any]


def page_of(found: Any, run: Run | None = None, analysis: bool = True) -> str:
    """`run` may hold the `command` that was typed, and the simulees' `population`.

    `analysis` says whether a calibration's page has its item and model statistics.
    """
    if isinstance(found, Study | Summary):
        summary = summarize(found) if isinstance(found, Study) else found
        title, designs = "Replay" if summary.replayed else "Simulation", {"": summary.design}
        facts = _study_facts(summary, run or {})
        return _page(title, study_view(summary), study_pictures(summary), facts, designs)
    if isinstance(found, Comparison):
        summaries = found.summaries.items()
        return _page(
            "Comparison of designs",
            comparison_view(found),
            study_pictures(found),
            _study_facts(found.first, run or {}),
            {name: summary.design for name, summary in summaries},
            {name: study_view(summary) for name, summary in summaries},
        )
    return _calibration_page(found, run or {}, analysis)


def _calibration_page(fit: Any, run: Run, analysis: bool) -> str:
    if not isinstance(fit, Calibration):
        kinds = "a study, a summary, a comparison or a calibration"
        raise InputError(f"a report describes {kinds}, not a {type(fit).__name__}.")
    view, pictures = calibration_view(fit), list(calibration_pictures(fit, flagged_items(fit)))
    if analysis:
        view, pictures = view + analysis_view(fit), [*pictures, *analysis_pictures(fit)]
    return _page("Calibration", view, pictures, {"Command": run.get("command")}, {"": fit.design})


def _study_facts(summary: Summary, run: Run) -> dict[str, Any]:
    population = run.get("population") or {}
    return {
        "Command": run.get("command"),
        "Seed": str(summary.seed),
        "Examinees": f"{summary.examinees:,}",
        "Population": ", ".join(f"{key} {value}" for key, value in population.items()),
    }


def _page(
    title: str,
    view: View,
    pictures: Iterable[Picture],
    facts: Mapping[str, Any],
    designs: Mapping[str, Design],
    parts: Mapping[str, View] | None = None,
) -> str:
    source = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    template = jinja2.Template(
        source, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    installed = ", ".join(f"{name} {version}" for name, version in versions().items())
    return str(
        template.render(
            title=title,
            view=view,
            pictures=pictures,
            parts=parts or {},
            facts={**facts, "Versions": installed},
            designs={name: _described(design) for name, design in designs.items()},
        )
    )


def _described(design: Design) -> str:
    """The design's tables, with the rules that applied by default written out."""
    bank = design.bank
    tables = {"stop": design.stop.given()} | shareable_settings(design)
    about = f"# {repr(bank).strip('<>')}, read with D = {bank.D:g}"
    return f"{about}\n# Its fingerprint: {bank.fingerprint}\n\n{tables_text(tables)}"
