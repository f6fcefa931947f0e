"""Which plots a report shows, and how each becomes an image."""

import io
import warnings
from base64 import b64encode
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import polars as pl
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ogive.calibration.result import Calibration
from ogive.reports import plots
from ogive.reports.findings.study import by_length_proviso
from ogive.reports.plots.axes import has_legend_below
from ogive.simulation.comparison import Comparison
from ogive.simulation.statistics.summary import Summary

# Text stays text, for the browser to draw in any script; a fixed salt makes the image repeatable.
_SETTINGS = {
    "svg.fonttype": "none",
    "svg.hashsalt": "ogive",
    "font.size": 9.5,
    "text.usetex": False,
}
_MOST_FLAGGED, _MOST_OF_A_KIND = 12, 4


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    draw: Callable[..., Axes]

    def source(self) -> str:
        """The image as a data URL."""
        stream = io.BytesIO()
        with rc_context(_SETTINGS), warnings.catch_warnings():  # type: ignore[arg-type]
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            figure = Figure(figsize=(5.4, 3.5))
            # Fixed margins spare the extra drawing that an automatic layout takes.
            ax = self.draw(ax=figure.add_axes((0.135, 0.135, 0.835, 0.84)))
            extent = "tight" if has_legend_below(ax) else None
            figure.savefig(stream, format="svg", metadata={"Date": None}, bbox_inches=extent)
        return f"data:image/svg+xml;base64,{b64encode(stream.getvalue()).decode()}"


def study_pictures(found: Summary | Comparison) -> Iterator[Picture]:
    summaries = list(found.summaries.values()) if isinstance(found, Comparison) else [found]
    first, level = summaries[0], summaries[0].wording.level
    by_ability = partial(plots.conditional_error, found)
    if first.by_length:
        caption = "The error if tests were cut short. A dot marks the whole test."
        caption += by_length_proviso(summaries)
        yield Picture("Error against length", caption, partial(plots.error_by_length, found))
    shading = "Shading is two Monte Carlo errors." if first.compared_with else ""
    for trait in first.traits if len(summaries) > 1 < len(first.traits) else [None]:
        title = f"Error by {level}" + (f": {trait}" if trait else "")
        yield Picture(title, shading, partial(by_ability, trait=trait))
    caption = "The share of tests that included each item."
    yield Picture("Exposure", caption, partial(plots.exposure, found))
    if any(summary.length.sd for summary in summaries):
        yield Picture("Test length", "", partial(plots.lengths, found))
    if first.compared_with and any(summary.classification for summary in summaries):
        trait = next(s.design.stop.trait for s in summaries if s.classification)
        draw = partial(by_ability, "classification_accuracy", trait=trait)
        yield Picture(f"Decisions by {level}", "Most errors are near the cut scores.", draw)


def calibration_pictures(fit: Calibration, flagged: list[str]) -> Iterator[Picture]:
    bank, reach = fit.bank, 4 * fit.prior.widest
    span = float(fit.prior.mean.min() - reach), float(fit.prior.mean.max() + reach)
    caption = "Where the bank can measure: an SE of 0.3 takes an information of about 11."
    yield Picture("Information", caption, partial(plots.test_information, bank, span=span))
    yield Picture("Item curves", "", partial(plots.item_curves, bank, span=span))
    if shown := [item for item in flagged if bank.scored[bank.position(item)]]:
        caption = f"The first {_MOST_FLAGGED}." * (len(shown) > _MOST_FLAGGED)
        draw = partial(plots.item_curves, bank, shown[:_MOST_FLAGGED], span=span)
        yield Picture("Flagged items", caption, draw)


def analysis_pictures(fit: Calibration) -> Iterator[Picture]:
    if not fit.model_fit.why_not("eigenvalues"):
        caption = "Eigenvalues above the dotted line point to factors."
        yield Picture("Scree plot", caption, partial(plots.scree, fit))
    p = "lm_p" if "lm_p" in fit.items.columns else "s_x2_p"
    worst = fit.items.drop_nulls(p).sort(p, maintain_order=True).head(_MOST_OF_A_KIND)
    for rank, (item, value) in enumerate(worst["id", p].iter_rows()):
        if value < 0.01 or not rank:
            caption = f"Among the items that fit worst: p = {value:.2g}."
            yield Picture(
                f"Observed and fitted: {item}", caption, partial(plots.item_fit, fit, item)
            )
    if "dif_flagged" in fit.items.columns:
        largest = fit.dif.filter(pl.col("flagged")).sort("logits", descending=True)
        for item in largest["id"].head(_MOST_OF_A_KIND):
            yield Picture(f"DIF: {item}", "", partial(plots.dif_curves, fit, item))
        caption = "Curves that coincide mean that DIF does not affect total scores."
        yield Picture("Total score by group", caption, partial(plots.dtf_curves, fit))
