"""Leaving items out of a calibration."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from ogive._core.errors import InputError, suggestion
from ogive.calibration.fit import Plan
from ogive.calibration.model.answers import Answers
from ogive.irt import Responses
from ogive.irt.coding import Coding


def without_items(
    responses: Responses, plan: Plan, dropped: Collection[str]
) -> tuple[Responses, Plan]:
    """As if the items had never been given. They become extras, so the file can still be scored."""
    if not dropped:
        return responses, plan
    ids = list(dict.fromkeys([*responses.item_ids, *(plan.known.ids if plan.known else ())]))
    for item in sorted(set(dropped).difference(ids)):
        raise InputError(f"drop names the unknown item {item!r}.{suggestion(item, ids)}")

    unwanted = set(dropped)

    def kept(items: Any) -> Any:
        rest = [item for item in items if item not in unwanted]
        return {item: items[item] for item in rest} if isinstance(items, dict) else rest

    if not kept(responses.item_ids):
        raise InputError("drop names every item, which leaves nothing to calibrate.")
    coding, known = plan.coding.given(), kept(plan.known.ids if plan.known else ())
    coding |= {name: kept(coding[name]) for name in coding.keys() & {"reversed", "recode", "key"}}
    return Answers.of(responses).on(kept(responses.item_ids)), replace(
        plan,
        model=plan.model if isinstance(plan.model, str) else kept(dict(plan.model)),
        traits=plan.traits and {name: kept(items) for name, items in plan.traits.items()},
        bifactor=plan.bifactor and {name: kept(items) for name, items in plan.bifactor.items()},
        fixed=kept(dict(plan.fixed)),
        known=plan.known.select(known) if plan.known and known else None,
        admitted=kept(plan.admitted),
        coding=Coding.of(coding, "responses").with_extras(dropped),
    )
