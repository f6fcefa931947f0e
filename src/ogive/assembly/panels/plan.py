"""The shape of the panels to assemble."""

from typing import NamedTuple

from ogive._core.arrays import Floats


class PanelPlan(NamedTuple):
    """Modules are numbered through the stages, from easy to hard within each.

    `lengths` has each stage's items. `cuts` has, for each later stage, where its modules divide
    the population, in SDs from the mean. Any two of the `panels` share at most `max_shared` items.
    With `reuse`, an item may be in several modules of a panel, though never twice on a route.
    """

    stages: list[list[int]]
    routes: list[list[int]]
    lengths: list[int]
    cuts: list[Floats]
    panels: int
    max_shared: int
    reuse: bool

    @property
    def sizes(self) -> list[int]:
        """Each module's length."""
        return [size for size, stage in zip(self.lengths, self.stages, strict=True) for _ in stage]
