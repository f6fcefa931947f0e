"""The layouts of item banks that Ogive reads and writes."""

from ogive._core.errors import InputError, suggestion
from ogive.io.banks.layouts import catr, mirt, others
from ogive.io.banks.layouts.flexmirt import FLEXMIRT
from ogive.io.banks.layouts.layout import Layout
from ogive.io.banks.layouts.native import OGIVE, OGIVE_B
from ogive.io.banks.layouts.testdesign import TESTDESIGN
from ogive.io.banks.layouts.winsteps import WINSTEPS

#: In the order in which they are tried. Where two claim a header, they mean the same by it.
LAYOUTS = (
    OGIVE,
    OGIVE_B,
    *mirt.LAYOUTS,
    *catr.LAYOUTS,
    *others.LAYOUTS,
    TESTDESIGN,
    FLEXMIRT,
    WINSTEPS,
)


def named_layouts(name: str | None) -> list[Layout]:
    """The layouts that a name stands for: `catr` covers `catr-grm` and its other variants."""
    if name is None:
        return list(LAYOUTS)
    wanted = next((each.name for each in LAYOUTS if name.lower() in each.aliases), name.lower())
    found = [each for each in LAYOUTS if f"{each.name}-".startswith(f"{wanted}-")]
    if not found:
        hint = suggestion(wanted, [each.name for each in LAYOUTS])
        raise InputError(f"layout {name!r} is unknown.{hint}")
    return found
