"""Running commands, and reading the manual's code."""

import re
from pathlib import Path

import pytest

from ogive.cli import main

ROOT = Path(__file__).parents[1]


def status_of(*arguments):
    """Run a command in this process, and return its exit status."""
    with pytest.raises(SystemExit) as ended:
        main(list(map(str, arguments)))
    return ended.value.code


def blocks_of(page):
    """Each code block's language and code."""
    return re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S)
