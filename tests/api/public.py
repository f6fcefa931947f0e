"""Which methods are public."""

import inspect
import re

import ogive
from tests.support import ROOT

MANUAL = "".join(page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md"))


def documented_methods():
    """Each exported class, with each method that has an example or that the manual calls."""
    for owner in filter(inspect.isclass, (getattr(ogive, name) for name in ogive.__all__)):
        for name, member in inspect.getmembers(owner, inspect.isroutine):
            is_ours = callable(member) and str(getattr(member, "__module__", "")).startswith(
                "ogive"
            )
            before = rf"{owner.__name__}\." if inspect.ismethod(member) else "[.`]"
            # The cohort's inner methods share their names with the bank's.
            is_called = owner is not ogive.Cohort and re.search(rf"{before}{name}\(", MANUAL)
            if is_ours and name[0] != "_" and (is_called or ">>>" in (member.__doc__ or "")):
                yield owner, name
