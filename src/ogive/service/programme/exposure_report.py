"""How often each item has been shown."""

from collections import Counter
from collections.abc import Iterable
from math import ceil
from typing import Any

from ogive.engine.design import Design
from ogive.service.storage.exposure import ExposureStore


def exposure_report(store: ExposureStore, names: Iterable[str], design: Design) -> dict[str, Any]:
    """The counts under these names, commonest first, beside this design's bank and cap."""
    tables = list(map(store.read, names))
    tests, cap = sum(table.tests for table in tables), design.exposure.max_rate
    counts = sum((Counter(table.by_item()) for table in tables), Counter[str]())
    most, in_bank = ceil(round((cap or 1) * tests, 9)), set(design.bank.ids)
    items = [
        {
            "item": item,
            "count": count,
            "rate": count / tests,
            "over_cap": count > most,
            "in_bank": item in in_bank,
        }
        for item, count in counts.most_common()
    ]
    limits = {"max_rate": cap, "max_count": cap and most}
    return {"tests": tests, **limits, "unused": len(in_bank - counts.keys()), "items": items}
