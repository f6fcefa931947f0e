"""Tables and notebook displays as methods of the engine's objects.

The engine must load no table or plotting library, so `ogive.reports` is looked up only when one
of these is called.
"""

from importlib import import_module
from typing import Any


def from_reports(module: str, name: str) -> Any:
    return getattr(import_module(f"ogive.reports.{module}"), name)


class Viewable:
    def to_frame(self) -> Any:
        """This as a Polars data frame. Its `to_pandas()` gives a pandas one."""
        return from_reports("frames", "frame_of")(self)

    def _repr_html_(self) -> str:
        return str(from_reports("html.notebook", "html_of")(self))
