"""A panel: its modules, and the tree of routes through them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Ints, Mask
from ogive._core.errors import InputError
from ogive._core.frozen import Frozen
from ogive.irt import Bank
from ogive.rules.multistage.layout import Structure

NOWHERE = -1


class Panel(Frozen):
    """The modules of a multistage design, and the routes through them. It is `design.panel`.

    Parallel panels or forms are one `Panel` with several first modules.

    Attributes
    ----------
    bank : Bank
    modules : dict
        Each module's item ids, in the order in which they are given.
    stages : tuple of tuples
        The names of each stage's modules, from easy to hard.
    transitions : dict
        The modules that can follow each.
    routes : dict
        The modules of each whole route, by its name.
    cuts : dict
        For each module, the cuts between those that can follow it. Empty under routing by
        information. Default cuts are abilities, even for `number-right`: the sums expected
        there differ from route to route.
    gap : float or None
        If it was just assembled: the share of its mean error variance that the best possible
        panel could save, at most.

    Examples
    --------
    >>> bank = ogive.read_bank({"b": [0, -1, 1], "module": ["1", "2E", "2H"]})
    >>> ogive.Design(bank, multistage={}).panel.routes
    {'1-2E': ('1', '2E'), '1-2H': ('1', '2H')}
    """

    def __init__(
        self,
        bank: Bank,
        positions: Mapping[str, Ints],
        structure: Structure,
        cuts: Mapping[str, tuple[float, ...]],
        gap: float | None,
    ) -> None:
        self.bank, self.cuts, self.gap = bank, dict(cuts), gap
        self.stages, self.transitions = structure
        self.positions = {name: positions[name] for stage in self.stages for name in stage}
        self.modules = {
            name: tuple(bank.ids[item] for item in items) for name, items in self.positions.items()
        }
        self.routes = {"-".join(route): route for route in structure.routes()}
        for name in self.routes:
            items, counts = np.unique(self.items_on(name), return_counts=True)
            for item in items[counts > 1]:
                raise InputError(
                    f"item {bank.ids[item]} comes twice on the route {name}. Take it out of one "
                    "module, or leave that route out of transitions."
                )
        self._freeze()

    def __repr__(self) -> str:
        shape = "-".join(str(len(stage)) for stage in self.stages)
        items = len(set().union(*self.modules.values()))
        return f"<Panel {shape} of {items:,} items, with {len(self.routes):,} route(s)>"

    def items_on(self, route: str) -> Ints:
        """The bank positions of a route's items, in order."""
        return np.concatenate([self.positions[name] for name in self.routes[route]])


class RouteTree(NamedTuple):
    """A node for each beginning of a route. The first stage's come first.

    Modules are numbered as in `names`. Module m has the items from `starts[m]` to `starts[m + 1]`.
    """

    names: tuple[str, ...]
    items: Ints
    starts: Ints
    holds: Mask  # (modules, items of the bank)
    paths: tuple[tuple[str, ...], ...]
    module: Ints  # (nodes,): the last of its path
    parent: Ints  # (nodes,): NOWHERE in the first stage
    children: Ints  # (nodes, most transitions), padded with NOWHERE
    length: Ints  # (nodes,): the items on its path

    @classmethod
    def of(cls, panel: Panel) -> "RouteTree":
        names, positions = tuple(panel.positions), list(panel.positions.values())
        holds = np.zeros((len(names), len(panel.bank)), bool)
        for row, items in zip(holds, positions, strict=True):
            row[items] = True
        routes = panel.routes.values()
        paths = tuple(dict.fromkeys(r[: n + 1] for n in range(len(panel.stages)) for r in routes))
        node = {path: number for number, path in enumerate(paths)}
        children = np.full((len(paths), max(1, *map(len, panel.transitions.values()))), NOWHERE)
        for row, path in zip(children, paths, strict=True):
            following = [node[*path, name] for name in panel.transitions[path[-1]]]
            row[: len(following)] = following
        return cls(
            names,
            np.concatenate(positions),
            np.cumsum([0, *map(len, positions)]),
            holds,
            paths,
            np.array([names.index(path[-1]) for path in paths]),
            np.array([node.get(path[:-1], NOWHERE) for path in paths]),
            children,
            np.array([sum(len(panel.positions[name]) for name in path) for path in paths]),
        )

    def items_of(self, paths: list[tuple[str, ...]]) -> Mask:
        """(items of the bank,): those on any of these paths."""
        modules = [self.names.index(name) for path in paths for name in path]
        return self.holds[modules].any(axis=0)  # type: ignore[return-value]
