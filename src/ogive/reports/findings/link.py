"""A link between two banks, in words and a table."""

from ogive._core.text import counted, listing
from ogive.calibration.linking.link import FEWEST_FOR_DRIFT, Link
from ogive.reports.findings.view import View, frame_table

_MOST_ITEMS = 30


def link_view(link: Link) -> View:
    items, used = link.items, counted(int(link.items["used"].sum()), "common item")
    conclusions = [
        f"Linked by {link.method} on {used}: A = {link.slope:.4f}, B = {link.intercept:z.4f}.",
        "On the reference scale, θ is A·θ + B.",
    ]
    cautions = []
    if link.drifting:
        fate = "kept in" if items["used"].all() else "left out of"
        cautions.append(f"these drift, and were {fate} the link: {listing(link.drifting, 30)}.")
    elif items.height < FEWEST_FOR_DRIFT:
        cautions.append("there are too few common items to tell whether any of them drifts.")
    else:
        conclusions.append("No common item drifts.")
    farthest_first = items.sort("distance", descending=True)
    return View(conclusions, cautions, [frame_table(farthest_first, _MOST_ITEMS)])
