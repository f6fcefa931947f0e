"""Plots. Each function draws on `ax`, or on a new pyplot figure, and returns the axes."""

from ogive._core import extras
from ogive._core.arguments import check_exports

extras.require("report", "Plotting")

from ogive.reports.plots.calibrations import (  # noqa: E402
    dif_curves,
    dtf_curves,
    item_fit,
    scree,
)
from ogive.reports.plots.items import (  # noqa: E402
    category_curves,
    item_curves,
    item_information,
    test_information,
)
from ogive.reports.plots.panels import (  # noqa: E402
    module_information,
    panel,
    route_information,
)
from ogive.reports.plots.sessions import ellipses, likelihood, path, posterior  # noqa: E402
from ogive.reports.plots.studies import (  # noqa: E402
    conditional_error,
    error_by_length,
    exposure,
    lengths,
)

__all__ = [
    "category_curves",
    "conditional_error",
    "dif_curves",
    "dtf_curves",
    "ellipses",
    "error_by_length",
    "exposure",
    "item_curves",
    "item_fit",
    "item_information",
    "lengths",
    "likelihood",
    "module_information",
    "panel",
    "path",
    "posterior",
    "route_information",
    "scree",
    "test_information",
]

check_exports(globals())
