"""Several designs tried on the same examinees, who give the same responses under each."""

import math
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive._core.arguments import checked
from ogive._core.errors import InputError, prefixed, suggestion
from ogive._core.views import Viewable
from ogive._core.workers import Threads
from ogive.engine.design import Design
from ogive.engine.examinees import Examinees
from ogive.irt import Responses
from ogive.simulation.batches import in_batches
from ogive.simulation.blocks import run_blocks
from ogive.simulation.statistics.measures import over_traits, plain_data
from ogive.simulation.statistics.pairs import Difference, Pairs
from ogive.simulation.statistics.summary import Summary, check_target
from ogive.simulation.statistics.tally import Tally
from ogive.simulation.study import Study
from ogive.simulation.variants import fixed_form


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Viewable):
    """Several designs' results on the same examinees. `compare` makes it.

    Attributes
    ----------
    summaries : dict of Summary
        Each design's statistics, by its name.
    ranking : list of str
        The designs that reach `target_rmse`, shortest first; with no target, most accurate first.
    best : str or None
        The first of those.

    Examples
    --------
    >>> design = ogive.read_design("demo/design.toml")
    >>> lengths = {f"{n} items": design.replace(stop={"max_items": n}) for n in (3, 12)}
    >>> comparison = ogive.compare(lengths, 100)
    >>> comparison.ranking
    ['12 items', '3 items']
    """

    summaries: dict[str, Summary]
    target_rmse: float | None
    pairs: Pairs

    def __repr__(self) -> str:
        return self._text()

    @property
    def first(self) -> Summary:
        return next(iter(self.summaries.values()))

    @property
    def ranking(self) -> list[str]:
        """The designs that reach the target, shortest first; with none set, most accurate first.

        One that leaves examinees without a score comes after all that do not.
        """

        def order(name: str) -> tuple[float, ...]:
            found = self.summaries[name]
            return bool(found.unscored), found.length.mean * bool(self.target_rmse), found.rmse

        most = self.target_rmse or math.inf
        return sorted((name for name, s in self.summaries.items() if s.rmse <= most), key=order)

    @property
    def best(self) -> str | None:
        """None if no design reaches the target, or if no true ability is known."""
        return next(iter(self.ranking), None)

    @property
    def common_rmse(self) -> float:
        """The target, or else the lowest RMSE, in hundredths, that every design passes through."""
        curves = [s.by_length.rmse for s in self.summaries.values() if s.by_length]
        lowest = np.max([np.fmin.reduce(over_traits(curve)) for curve in curves])
        return self.target_rmse or float(np.ceil(lowest * 100) / 100)

    @checked
    def items_needed(self, rmse: float | None = None) -> dict[str, float]:
        """The mean test length at which each design reaches an RMSE.

        Parameters
        ----------
        rmse : float, optional
            By default the target, or else the lowest RMSE that every design reaches.

        Returns
        -------
        dict of float
            By design; NaN for one that never reaches it.

        Examples
        --------
        >>> design = ogive.read_design("demo/design.toml")
        >>> lengths = {f"{n} items": design.replace(stop={"max_items": n}) for n in (3, 12)}
        >>> comparison = ogive.compare(lengths, 100)
        >>> comparison.items_needed(0.01)["3 items"]
        nan
        """
        rmse, found = rmse or self.common_rmse, self.summaries.items()
        return {name: s.by_length.items_needed(rmse) for name, s in found if s.by_length}

    @checked
    def difference(self, design: str, less: str) -> dict[str, Difference]:
        """One design's statistics minus another's, paired by examinee.

        Parameters
        ----------
        design, less : str
            The two designs' names.

        Returns
        -------
        dict of Difference
            By statistic: length, rmse, bias, mean_se, coverage and classification_accuracy.

        Examples
        --------
        >>> design = ogive.read_design("demo/design.toml")
        >>> lengths = {f"{n} items": design.replace(stop={"max_items": n}) for n in (3, 12)}
        >>> comparison = ogive.compare(lengths, 100)
        >>> comparison.difference("12 items", "3 items")["length"].value
        9.0
        """
        names = list(self.summaries)
        for name in (design, less):
            if name not in names:
                raise InputError(f"{name!r} was not compared.{suggestion(name, names)}")
        return self.pairs.difference(names.index(design), names.index(less))

    def to_dict(self) -> dict[str, Any]:
        """The statistics as summary.json holds them.

        Returns
        -------
        dict
            Plain data, with None for whatever cannot be known.

        Examples
        --------
        >>> design = ogive.read_design("demo/design.toml")
        >>> lengths = {f"{n} items": design.replace(stop={"max_items": n}) for n in (3, 12)}
        >>> comparison = ogive.compare(lengths, 100)
        >>> comparison.to_dict()["best"]
        '12 items'
        """
        names = list(self.summaries)
        found = {
            "best": self.best,
            "target_rmse": self.target_rmse,
            "common_rmse": self.common_rmse,
            "items_needed": self.items_needed(),
            "differences": [
                {"design": name, "less": earlier, **self.difference(name, earlier)}
                for at, name in enumerate(names)
                for earlier in names[:at]
            ],
        }
        return dict(plain_data(found), designs={n: s.to_dict() for n, s in self.summaries.items()})


class ComparisonRun:
    """A comparison in progress: iterate over its `batches`, and then take its `outcome`.

    For a replay, `responses_for` reads the recorded responses in a design's own coding.
    """

    @checked
    def __init__(
        self,
        designs: Mapping[str, Design],
        *,
        baseline: bool | int = False,
        rmse: float | None = None,
        executor: Executor | None = None,
        workers: int | None = None,
        responses_for: Callable[[Design], Responses] | None = None,
        **who: Any,
    ) -> None:
        if len(designs) + (baseline is not False) < 2:
            raise InputError("a comparison needs a second design, a setting to vary or a baseline.")
        check_target(rmse, replayed=bool(responses_for) and who.get("theta") is None)
        self._rmse, self._executor, self._workers = rmse, executor, workers
        self._people: dict[str, Examinees] = {}
        self._tallies: dict[str, Tally] = {}
        self._pairs = Pairs()
        first = next(iter(designs.values()))

        def enter(name: str, design: Design) -> Examinees:
            with prefixed(f"{name}:"):
                if design.bank.traits != first.bank.traits:
                    raise InputError(f"its traits must be {', '.join(first.bank.traits)} too.")
                if name in self._people or not name:
                    raise InputError("each design needs a name of its own.")
            recorded = responses_for(design) if responses_for else None
            people = self._people[name] = Examinees.of(design, responses=recorded, **who)
            # Designs may assume different priors, but all test the first one's simulees.
            who["population"] = people.population
            self._tallies[name] = Tally(design, first.prior)
            return people

        def pilot(people: Examinees) -> Study:
            return Study.join(list(run_blocks(first, people, executor, workers)))

        people, *_ = (enter(name, design) for name, design in designs.items())
        if baseline is not False:
            with prefixed("the fixed form:"):
                form = fixed_form(first, people, None if baseline is True else baseline, pilot)
            enter(f"fixed form of {form.longest}", form)
        self.tests, self._seed = len(people) * len(self._people), people.seed

    def batches(
        self, advance: Callable[[int], None] = lambda _: None
    ) -> Iterator[dict[str, Study]]:
        """The same examinees under each design. `advance` gets the size of each finished block."""
        with ExitStack() as stack:
            executor = self._executor or stack.enter_context(Threads())
            streams = []
            for name, people in self._people.items():
                tally = self._tallies[name]
                blocks = run_blocks(tally.design, people, executor, self._workers)
                stack.enter_context(closing(blocks))
                streams.append(in_batches(tally.counting(blocks, advance), people.recorded))
            for studies in zip(*streams, strict=True):
                self._pairs.add(studies)
                yield dict(zip(self._people, studies, strict=True))

    def outcome(self) -> Comparison:
        tallies = self._tallies.items()
        summaries = {name: Summary.of(tally, self._seed, self._rmse) for name, tally in tallies}
        return Comparison(summaries, self._rmse, self._pairs)
