"""Reading a panel's modules, stages and transitions, in any of the ways that they are stated."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, pairwise
from textwrap import shorten
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Ints
from ogive._core.errors import InputError, prefixed, suggestion
from ogive.assembly.attributes import Column
from ogive.irt import Bank
from ogive.rules.multistage.settings import MOST_ROUTES, Multistage

Stages = tuple[tuple[str, ...], ...]
Transitions = dict[str, tuple[str, ...]]


class Structure(NamedTuple):
    """The modules of each stage from easy to hard, and those that can follow each module."""

    stages: Stages
    transitions: Transitions

    def routes(self) -> list[tuple[str, ...]]:
        routes: list[tuple[str, ...]] = [(first,) for first in self.stages[0]]
        for _ in self.stages[1:]:
            routes = [(*route, name) for route in routes for name in self.transitions[route[-1]]]
            if len(routes) > MOST_ROUTES:
                raise InputError(f"there are over {MOST_ROUTES:,} routes. Allow fewer transitions.")
        return routes

    def peers(self, name: str) -> tuple[str, ...]:
        """The modules of the next stage in this module's own panel, reachable or not."""
        joined, size = {name}, 0
        while len(joined) > size:
            size = len(joined)
            for source, targets in self.transitions.items():
                if joined.intersection((source, *targets)):
                    joined.update((source, *targets))
        return tuple(m for m in self.stages[self.stage_of(name) + 1] if m in joined)

    def stage_of(self, name: str) -> int:
        return next(number for number, stage in enumerate(self.stages) if name in stage)


def read_modules(settings: Multistage, bank: Bank) -> dict[str, Ints]:
    """Each module's bank positions, in the order in which they are given."""
    stated, modules = settings.modules, dict[str, Ints]()
    if isinstance(stated, Mapping):
        for name, ids in stated.items():
            with prefixed(f"module {name}:"):
                modules[name] = bank.positions(ids)
    elif stated is not None:
        if len(stated) != len(bank) or len(set(map(len, stated))) != 1:
            raise InputError(f"modules needs a row of equal length for each of {len(bank)} items.")
        modules = {str(n): np.flatnonzero(row) for n, row in enumerate(np.transpose(stated), 1)}
    else:
        modules = _in_column(bank, settings.attribute or "module")
    for name, items in modules.items():
        if not len(items):
            raise InputError(f"module {name} has no items.")
        for item in items[~bank.scored[items]]:
            raise InputError(
                f"module {name} holds the trial item {bank.ids[item]}. Leave it out of every "
                "module: [trial] places such items."
            )
    if not modules:
        raise InputError("no item is in a module.")
    return {name: modules[name].astype(np.int32) for name in sorted(modules, key=_naturally)}


def _in_column(bank: Bank, attribute: str) -> dict[str, Ints]:
    if attribute.lower() not in bank.attributes:
        raise InputError(
            f"the bank has no column {attribute!r} to say which module each item is in. Name one "
            "as attribute, list the modules, or give stages and items to have a panel assembled."
        )
    column, modules = Column(attribute, bank.attribute(attribute)), dict[str, list[int]]()
    for item in np.flatnonzero(column.known).tolist():
        for name in _names_in(column.text[item]):
            modules.setdefault(name, []).append(item)
    spelling: dict[str, str] = {}
    for name in sorted(modules):
        if (first := spelling.setdefault(name.casefold(), name)) != name:
            raise InputError(
                f"item {bank.ids[modules[name][0]]} is in module {name}, and item "
                f"{bank.ids[modules[first][0]]} in {first}. Spell them alike, or rename one."
            )
    return {name: np.array(items) for name, items in modules.items()}


def _names_in(cell: str) -> set[str]:
    """The modules that a cell lists. A column of numbers with blanks is often saved as 1.0, 2.0."""
    parts = re.split("[+,;|]", cell)
    return {re.sub(r"^([0-9]+)\.0$", r"\1", part.strip()) for part in parts} - {""}


def _naturally(name: str) -> list[str | int]:
    """A key that puts 2 before 10."""
    return [
        int(part) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]{1,9})", name))
    ]


def read_structure(settings: Multistage, difficulty: Mapping[str, float]) -> Structure:
    """`difficulty` has every module's, to put a stage in order where the settings do not."""
    names = list(difficulty)
    stated = _stated_transitions(settings, names)
    if settings.stages and not isinstance(settings.stages[0], int):
        stages: Stages = settings.stages
        _check_known("stages", (listed := [name for stage in stages for name in stage]), names)
        for name in (name for name in names if listed.count(name) != 1):
            raise InputError(f"stages must name module {name} exactly once.")
        if not all(stages):
            raise InputError("stages has a stage with no module.")
    else:
        # mstR's cutoffs say which module is the easier: it has the lower threshold above it.
        above = {str(lower): cut for lower, _, cut in settings.cutoff or ()}
        stages = tuple(
            tuple(sorted(stage, key=lambda name: (above.get(name, np.inf), difficulty[name])))
            for stage in _inferred_stages(names, settings.stages, stated)  # type: ignore[arg-type]
        )
    if settings.given().get("transitions") != "all":
        _check_panels_apart(stages, stated)
    return _joined(stages, stated, settings.transitions == "adjacent")


def _check_panels_apart(stages: Stages, stated: Transitions) -> None:
    """Several first modules may begin separate panels, so what follows each is never assumed."""
    for stage, following in pairwise(stages if len(stages[0]) > 1 else ()):
        for name in (name for name in stage if name not in stated and len(following) > 1):
            raise InputError(
                f"there are {len(stages[0])} first modules, and nothing says which modules follow "
                f"{name}. To keep parallel panels apart, list what follows each module in "
                'transitions. If any module of the next stage may, set transitions = "all".'
            )


def _stated_transitions(settings: Multistage, names: Sequence[str]) -> Transitions:
    stated = settings.transitions
    if isinstance(stated, str):
        return {}
    if isinstance(stated, Mapping):
        _check_known("transitions", [n for key, row in stated.items() for n in (key, *row)], names)
        return dict(stated)
    if {len(stated), *map(len, stated)} != {len(names)}:
        raise InputError(f"transitions needs a row and a column for each of {len(names)} modules.")
    return {
        name: tuple(names[to] for to in np.flatnonzero(row).tolist())
        for name, row in zip(names, stated, strict=True)
    }


def _check_known(setting: str, listed: Iterable[str], names: Sequence[str]) -> None:
    for name in (name for name in listed if name not in names):
        raise InputError(f"{setting}: there is no module {name!r}.{suggestion(name, names)}")


def _inferred_stages(
    names: list[str], counts: Sequence[int] | None, stated: Transitions
) -> list[list[str]]:
    """By the transitions if they name every module; else by the names; else by the counts."""
    followers = {name for targets in stated.values() for name in targets}
    if followers | stated.keys() == set(names):
        stages: list[list[str]] = []
        left, stage = set(names), [name for name in names if name not in followers]
        while stage:
            stages.append(stage)
            left -= set(stage)
            reached = {name for source in stage for name in stated.get(source, ())}
            stage = [name for name in names if name in reached & left]
        if left:
            raise InputError(f"transitions go round in a circle through module {min(left)}.")
    else:
        stages = _numbered_stages(names)
        # M1 to M7 number modules, and Form1 and Form2 forms; A1 and B1 may begin separate panels.
        if stages and not counts and not len(stages[0]) == 1 < max(map(len, stages)):
            stages = []
    if counts and list(map(len, stages)) != list(counts):
        if sum(counts) != len(names):
            raise InputError(f"stages has {sum(counts)} modules, but there are {len(names)}.")
        if not all(name.isdigit() for name in names) and len(counts) > 1:
            raise _unclear_stages(names)
        stages = [names[first:last] for first, last in pairwise(accumulate(counts, initial=0))]
    if not stages and len(names) > 1:
        raise _unclear_stages(names)
    return stages or [names]


def _numbered_stages(names: list[str]) -> list[list[str]]:
    """The modules by the first number in their names, if those count from 1 with no gap."""
    numbered: dict[int, list[str]] = {}
    for name in names:
        found = re.search(r"[0-9]{1,9}", name)
        numbered.setdefault(int(found[0]) if found else 0, []).append(name)
    numbers = range(1, len(numbered) + 1)
    return [numbered[number] for number in numbers] if numbered.keys() == set(numbers) else []


def _unclear_stages(names: Sequence[str]) -> InputError:
    return InputError(
        f"it is not clear which stage each module is in ({shorten(', '.join(names), 80)}). List "
        'their names from easy to hard, as in stages = [["start"], ["easy", "hard"]]. For parallel '
        "panels, give transitions too. Leave the module of an unused item blank."
    )


def _joined(stages: Stages, stated: Transitions, adjacent: bool) -> Structure:
    """A module for which nothing is stated leads to all of the next stage, or to its neighbours."""
    transitions = {}
    for stage, following in zip(stages, (*stages[1:], ()), strict=True):
        for place, name in enumerate(stage):
            usual = _neighbours(place, len(stage), following) if adjacent else following
            targets = stated.get(name, usual)
            for target in (target for target in targets if target not in following):
                raise InputError(
                    f"module {name} leads to {target}, which is not in the next stage."
                )
            if following and not targets:
                raise InputError(f"module {name} leads nowhere, but is not in the last stage.")
            transitions[name] = tuple(target for target in following if target in targets)
        reached = {target for name in stage for target in transitions[name]}
        for name in (name for name in following if name not in reached):
            raise InputError(f"no transition leads to module {name}.")
    return Structure(stages, transitions)


def _neighbours(place: int, count: int, following: Sequence[str]) -> tuple[str, ...]:
    """Those whose part of the range of ability overlaps or touches this module's part."""
    width = len(following)
    return tuple(
        name
        for at, name in enumerate(following)
        if at * count <= (place + 1) * width and (at + 1) * count >= place * width
    )


def planned_structure(settings: Multistage) -> Structure:
    """That of one panel to be assembled, with modules named as in 1, 2E, 2M and 2H."""
    counts: Sequence[int] = settings.stages or ()  # type: ignore[assignment]
    if counts[0] != 1:
        raise InputError("stages must begin with 1. For parallel first modules, set panels.")
    if sum(counts) > _MOST_PLANNED:
        raise InputError(f"stages has {sum(counts):,} modules; at most {_MOST_PLANNED}.")
    stages = tuple(
        tuple(
            f"{stage}{level}"
            for level in _LEVELS.get(count) or map(".{}".format, range(1, count + 1))
        )
        for stage, count in enumerate(counts, 1)
    )
    stated = _stated_transitions(settings, [name for stage in stages for name in stage])
    return _joined(stages, stated, settings.transitions == "adjacent")


_MOST_PLANNED = 50
_LEVELS: dict[int, Iterable[str]] = {1: [""], 2: "EH", 3: "EMH"}
