"""Computerized adaptive testing: calibrate, simulate, deliver and score.

Names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from ogive._core import views as _views

if TYPE_CHECKING:
    from ogive.api import *  # noqa: F403

__version__ = "0.2.0"


def _presenter() -> _views.Presenter:
    from ogive.reports import display

    return display


_views.Viewable._load_presenter = _presenter


def __getattr__(name: str) -> Any:
    # `from ogive import errors` asks here first, and must not load everything else.
    if (name.startswith("_") and name != "__all__") or find_spec(f"ogive.{name}"):
        raise AttributeError(name)
    found = globals()[name] = getattr(import_module("ogive.api"), name)
    return found


def __dir__() -> list[str]:
    return [*__getattr__("__all__"), "__version__"]
