"""The result of a simulation or replay."""

from collections.abc import Iterable
from itertools import chain

from ogive._core.arguments import checked
from ogive._core.errors import InputError
from ogive._core.views import Viewable
from ogive.simulation.records import Records
from ogive.simulation.statistics.summary import Summary, check_target
from ogive.simulation.statistics.tally import Tally


class Study(Records, Viewable):
    """The tests of a simulation or replay, with one row per examinee. `simulate` makes it.

    Attributes
    ----------
    true_theta : (n, traits) array
        The simulees' abilities. In a replay, whatever was given as `theta`, or else NaN.
    theta, se, covariance, status : arrays
        The final scores, which `scores` holds with the design's `[report]` columns.
    items, responses : (n, longest) arrays
        Bank positions and categories in the order given, padded with -1.
    length, stop_reason : (n,) arrays
        How many items each test had, and why it ended.
    notes : dict of (n,) arrays
        How often each constraint had to be relaxed for each examinee.
    bands : (n,) array
        The exposure-control band in which each examinee ended.
    trace : array or None
        The errors after each item, summed over examinees. `take` therefore drops it.

    Examples
    --------
    >>> study = ogive.simulate(ogive.read_design("demo/design.toml"), 20, seed=1)
    >>> study.theta.shape, study.to_frame().height
    ((20, 3), 20)
    """

    def __repr__(self) -> str:
        return f"<Study of {len(self):,} tests, {self.length.mean():.1f} items on average>"

    @checked
    def summary(self, rmse: float | None = None) -> Summary:
        """The study's statistics.

        Parameters
        ----------
        rmse : float, optional
            A target. The summary then says how many items it takes to reach it.

        Returns
        -------
        Summary

        Examples
        --------
        >>> study = ogive.simulate(ogive.read_design("demo/design.toml"), 20, seed=1)
        >>> study.summary().examinees
        20
        """
        return summarize(self, rmse)


def summarize(study: Study | Iterable[Study], rmse: float | None = None) -> Summary:
    """The statistics of a study: accuracy, test length, exposure, content and classification.

    Parameters
    ----------
    study : Study or iterable of Study
        A whole study, or the blocks that `simulate_blocks` yields, which are read one at a time.
    rmse : float, optional
        A target. The summary then says how many items it takes to reach it.

    Returns
    -------
    Summary

    Examples
    --------
    >>> design = ogive.read_design("demo/design.toml")
    >>> ogive.summarize(ogive.simulate_blocks(design, 20)).examinees
    20
    """
    blocks = iter([study] if isinstance(study, Study) else study)
    if not (first := next(blocks, None)):
        raise InputError("there are no examinees to summarize. Were the blocks already used up?")
    check_target(rmse, replayed=not first.compared_with)
    tally = Tally(first.design)
    for block in chain([first], blocks):
        tally.add(block)
    return Summary.of(tally, first.seed, rmse)
