"""A design: a bank and the rules for testing with it."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Unpack

from ogive._core.arguments import checked
from ogive._core.arrays import Floats
from ogive._core.errors import prefixed
from ogive._core.lazy import lazy
from ogive._core.settings import Settings
from ogive._core.stored import reopening
from ogive.engine.base import BaseDesign
from ogive.engine.decisions import Decider
from ogive.engine.scores import Scores, score_responses
from ogive.engine.session import Session
from ogive.engine.settings.tables import TABLES, TableKeywords, takes_tables
from ogive.engine.sympson_hetter import sympson_hetter
from ogive.irt import Bank, Responses
from ogive.irt.priors import Prior
from ogive.rules.constraints.exposure import ExposureCounts


class Design(BaseDesign):
    """A bank and the rules for testing with it. It is frozen: `replace` and `changed` give another.

    Each keyword is a table of the design file, as a dict.

    Parameters
    ----------
    bank : Bank
        The items.
    prior : dict, Normal, Uniform or Jeffreys, optional
        The population. By default the bank's own, or else a standard normal.
    estimate, final : dict, optional
        The estimator that steers the test, and the one that gives the reported score.
    select : dict, optional
        The item selection criterion, and any opening items.
    stop : dict, optional
        The stopping rules. By default an SE of 0.3, or 30 items per trait.
    content, exposure, trial : dict, optional
        Content balancing or a blueprint, exposure control, and unscored trial items.
    multistage : dict, optional
        A panel of modules, or the shape of one to assemble, and how to route through it.
    unanswered, responses : dict, optional
        How skipped items are scored, and how responses are coded.
    report, delivery : dict, optional
        What is reported beside the estimate, and how the test is put to people.
    benchmark : dict, optional
        How much to widen the interval of `[report] accuracy`, as `calibrate` measured it.
    grade : dict, optional
        How a result becomes the grade that a learning platform is sent.

    Examples
    --------
    >>> bank = ogive.Bank([1.0, 1.5, 2.0], [1.0, 0.0, -1.0])
    >>> design = ogive.Design(bank, stop={"max_items": 2}, report={"scale": "t"})
    >>> design.start().item
    '3'
    """

    @takes_tables
    @checked
    def __init__(self, bank: Bank, /, **tables: Unpack[TableKeywords]) -> None:
        super().__init__(bank, **tables)
        if self.classifier:
            with prefixed("[stop]"):
                Decider(self, self.classifier).check_cuts()

    def __repr__(self) -> str:
        tables = "".join(f", {name}={table}" for name, table in self.settings().items())
        return f"Design({self.bank!r}{tables})"

    def settings(self) -> dict[str, Any]:
        """The tables as plain data, such that `Design(bank, **settings)` is this design.

        Returns
        -------
        dict of dicts

        Examples
        --------
        >>> ogive.Design(ogive.Bank([1.0, 1.5], [1.0, 0.0]), stop={"max_items": 2}).settings()
        {'stop': {'max_items': 2}}
        """
        tables = self._tables.given | self._tables.resolved
        return {name: table.given() for name, table in tables.items()}

    @takes_tables
    def replace(self, **tables: Unpack[TableKeywords]) -> "Design":
        """This design with some whole tables replaced.

        Parameters
        ----------
        prior, estimate, final, select, stop, content, exposure, multistage, trial, unanswered, \
responses, report, delivery, grade, benchmark : dict, optional
            As for `Design`. None removes the table.

        Returns
        -------
        Design

        Examples
        --------
        >>> design = ogive.Design(ogive.Bank([1.0, 1.5], [1.0, 0.0]), stop={"max_items": 2})
        >>> design.replace(stop={"min_items": 1}).settings()
        {'stop': {'min_items': 1}}
        """
        merged: dict[str, Any] = {**self._tables.stated, **tables}
        with reopening(self.reopened):
            return Design(self.bank, **merged)

    @takes_tables
    def changed(self, **tables: Unpack[TableKeywords]) -> "Design":
        """This design with single settings changed, and the rest as they were in effect.

        Parameters
        ----------
        prior, estimate, final, select, stop, content, exposure, multistage, trial, unanswered, \
responses, report, delivery, grade, benchmark : dict, optional
            The settings to change in that table.

        Returns
        -------
        Design

        Examples
        --------
        >>> design = ogive.Design(ogive.Bank([1.0, 1.5], [1.0, 0.0]), stop={"max_items": 2})
        >>> design.changed(stop={"min_items": 1}).settings()
        {'stop': {'min_items': 1, 'max_items': 2}}
        """
        merged: dict[str, Any] = {}
        for name, changes in tables.items():
            if isinstance(changes, Settings):
                changes = changes.kept_under({})
            if not isinstance(changes, Mapping) or name not in TABLES:
                merged |= {} if changes is None else {name: changes}  # for `replace` to judge
            elif changes:
                merged[name] = self._in_effect(name).changed(changes)
        return self.replace(**merged) if merged else self

    def _in_effect(self, name: str) -> Settings:
        """[final] follows [estimate], and [stop] has its defaults, only while it is absent."""
        if name in ("final", "estimate", "stop"):
            return getattr(self, name)  # type: ignore[no-any-return]
        return self._tables.identifying.get(name) or TABLES[name]()

    @lazy
    def fixed_chances(self) -> Floats | None:
        """(1, items): the Sympson-Hetter chances, calibrated on first use if not stated."""
        exposure = self.exposure
        if exposure.method == "sympson-hetter" and exposure.acceptance is None:
            with reopening(self.reopened):
                exposure = exposure.model_copy(update={"acceptance": sympson_hetter(self)})
        return exposure.stated_chances(self.bank)

    @checked
    def start(
        self,
        seed: int | None = None,
        *,
        examinee: int = 0,
        prior: Prior | None = None,
        group: str | float | None = None,
        seen: str | Iterable[str] = (),
        exposure: ExposureCounts | None = None,
    ) -> Session:
        """Begin a test.

        Parameters
        ----------
        seed : int, optional
            By default a random one.
        examinee : int
            The session draws as the simulee of this number does in `simulate` with the same seed.
        prior : Normal, Uniform or Jeffreys, optional
            This person's own prior.
        group : str, optional
            Their subgroup in `[prior] groups`.
        seen : str or list of str
            The ids of items to leave out.
        exposure : ExposureCounts, optional
            Required under an exposure cap: the `exposure_counts()` that sessions share.

        Returns
        -------
        Session
            With its first item pending.

        Examples
        --------
        >>> design = ogive.Design(ogive.Bank([1.0, 1.5, 2.0], [1.0, 0.0, -1.0]))
        >>> design.start(seed=1, seen="3").item
        '2'
        """
        return Session.start(
            self, seed, examinee=examinee, prior=prior, group=group, seen=seen, exposure=exposure
        )

    @checked
    def run(
        self,
        answer: Callable[[str], Any],
        seed: int | None = None,
        *,
        examinee: int = 0,
        prior: Prior | None = None,
        group: str | float | None = None,
        seen: str | Iterable[str] = (),
        exposure: ExposureCounts | None = None,
    ) -> Session:
        """Give a whole test.

        Parameters
        ----------
        answer : function
            Takes an item's id, and returns the response. None skips the item.
        seed, examinee, prior, group, seen, exposure
            As for `start`.

        Returns
        -------
        Session
            The finished test.

        Examples
        --------
        >>> design = ogive.Design(ogive.Bank([1.0, 1.5, 2.0], [1.0, 0.0, -1.0]))
        >>> design.run(lambda item: 1).stop_reason
        'bank_exhausted'
        """
        return self.start(
            seed, examinee=examinee, prior=prior, group=group, seen=seen, exposure=exposure
        ).run(answer)

    @checked
    def score(self, responses: Responses, prior: Prior | None = None) -> Scores:
        """Score recorded answers with the final estimator.

        Parameters
        ----------
        responses : Responses
            From `read_responses`, for this design's bank. `ogive.score` takes files and arrays.
        prior : Normal, Uniform or Jeffreys, optional
            One for everyone or one for each person, in place of the design's.

        Returns
        -------
        Scores

        Examples
        --------
        >>> bank = ogive.Bank([1.0, 1.0], [0.0, 0.0])
        >>> responses = ogive.read_responses(np.array([[1, 1], [0, 0]]), bank)
        >>> ogive.Design(bank).score(responses).theta.round(2).tolist()
        [[0.7], [-0.7]]
        """
        scores = score_responses(self, responses, prior)
        if self.report.accuracy and (scores.report["accuracy_se"] > 0).any():
            self.accuracy.warn_if_unmeasured()
        return scores
