"""From the [multistage] table to a panel that meets the design's content rules."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.errors import InputError
from ogive._core.text import letters
from ogive.assembly.panels.content import RouteContent
from ogive.assembly.panels.plan import PanelPlan
from ogive.assembly.panels.solving import assemble_panels
from ogive.irt import Bank
from ogive.irt.priors import Normal, Prior
from ogive.rules.multistage.cuts import check_scale, cuts_of, difficulty_of, planned_cuts
from ogive.rules.multistage.layout import planned_structure, read_modules, read_structure
from ogive.rules.multistage.panel import Panel
from ogive.rules.multistage.settings import FOR_ASSEMBLY, Multistage


def panel_of(
    settings: Multistage, bank: Bank, prior: Prior, content: RouteContent, gap: float | None = None
) -> Panel:
    """The panel that the settings describe."""
    modules = read_modules(settings, bank)
    difficulty = {name: difficulty_of(bank, items) for name, items in modules.items()}
    structure = read_structure(settings, difficulty)
    panel = Panel(bank, modules, structure, cuts_of(settings, structure, prior, bank, modules), gap)
    check_scale(settings, panel, prior)
    for route in panel.routes:
        if fault := content.fault([modules[name] for name in panel.routes[route]]):
            raise InputError(f"the route {route} {fault}.")
    return panel


def assembled(
    settings: Multistage, bank: Bank, prior: Prior, aim: Floats, content: RouteContent
) -> tuple[Multistage, float]:
    """Settings that describe a newly assembled panel, and how far it may be from the best."""
    structure = planned_structure(settings)
    names = [name for stage in structure.stages for name in stage]
    lengths = np.broadcast_to(settings.items or (), len(structure.stages))
    plan = PanelPlan(
        stages=[[names.index(name) for name in stage] for stage in structure.stages],
        routes=[[names.index(name) for name in route] for route in structure.routes()],
        lengths=lengths.tolist(),
        cuts=_standard_cuts(settings, list(map(len, structure.stages[1:])), prior),
        panels=settings.panels,
        max_shared=settings.max_shared,
        reuse=settings.reuse != "never",
    )
    panels, gap = assemble_panels(bank, prior, aim, plan, content, settings.time_limit)
    prefixes = [""] if len(panels) == 1 else [letters(at + 1) for at in range(len(panels))]

    def in_each(table: Mapping[str, Any]) -> dict[str, Any]:
        return {prefix + name: value for prefix in prefixes for name, value in table.items()}

    described = {key: value for key, value in settings.given().items() if key not in FOR_ASSEMBLY}
    described |= {
        k: in_each(described[k])
        for k in ("cuts", "seconds")
        if isinstance(described.get(k), Mapping)
    }
    described["stages"] = [list(in_each(dict.fromkeys(stage))) for stage in structure.stages]
    described["modules"] = {
        prefix + name: _ids(bank, items)
        for prefix, modules in zip(prefixes, panels, strict=True)
        for name, items in zip(names, modules, strict=True)
    }
    described["transitions"] = {
        prefix + name: [prefix + target for target in targets]
        for prefix in prefixes
        for name, targets in structure.transitions.items()
        if targets
    } or "all"
    return Multistage(**described), gap


def _standard_cuts(settings: Multistage, counts: list[int], prior: Prior) -> list[Floats]:
    """Where each later stage's modules are to divide the population, in its SDs from its mean."""
    by_stage = isinstance(settings.cuts, tuple) and settings.method == "ability"
    if len(stated := (settings.cuts if by_stage else settings.shares) or counts) != len(counts):
        key = "cuts" if stated is settings.cuts else "shares"
        raise InputError(
            f"{key} needs a list for each of the {len(counts)} stage(s) after the first."
        )
    if not by_stage:
        settings, prior = settings.model_copy(update={"cuts": None}), Normal.standard(1)
    cuts = (planned_cuts(settings, stage, count, prior) for stage, count in enumerate(counts))
    return [(each - prior.mean[0]) / prior.sd[0] for each in cuts]


def _ids(bank: Bank, items: Ints) -> list[str]:
    return [bank.ids[item] for item in items]
