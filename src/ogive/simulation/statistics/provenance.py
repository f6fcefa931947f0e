"""What it takes to run a study again."""

import platform
from importlib.metadata import version
from typing import Any

import numba
import numpy as np

from ogive.engine.design import Design


def versions() -> dict[str, str]:
    return {
        "ogive": version("ogive"),
        "python": platform.python_version(),
        "numpy": np.__version__,
        "numba": numba.__version__,
    }


def design_record(design: Design) -> dict[str, Any]:
    bank = design.bank
    return {
        "fingerprint": design.fingerprint,
        "bank": {"items": len(bank), "D": bank.D, "fingerprint": bank.fingerprint},
        "settings": shareable_settings(design),
    }


def shareable_settings(design: Design) -> dict[str, Any]:
    """Without the passages' wording, which is as secret as the questions'."""
    settings = design.settings()
    for passage in settings.get("content", {}).get("passages", {}).values():
        for name in [name for name in passage if name.lower() == "text"]:
            del passage[name]
    return settings
