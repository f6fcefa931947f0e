"""Beginning, restoring and saving a test."""

import secrets
from collections.abc import Callable, Iterable
from dataclasses import replace
from time import monotonic
from typing import Any

import numpy as np

from ogive._core.arguments import checked
from ogive._core.draws import check_seed, examinee_keys
from ogive._core.errors import InputError
from ogive.engine import step
from ogive.engine.base import BaseDesign
from ogive.engine.session import saving
from ogive.engine.session.answers import (
    Answer,
    marked,
    timed,
)
from ogive.engine.session.transitions import SessionTransitions
from ogive.irt.bank import listed_ids
from ogive.irt.priors import Prior
from ogive.rules.constraints.exposure import ExposureCounts
from ogive.rules.constraints.retakes import Retakes


class Session(SessionTransitions):
    """One person's test, which `Design.start` begins. It never changes: answers return a new one.

    Attributes
    ----------
    item : str or None
        The id of the pending item; None once the test is over.
    stop_reason : str or None
    answers : tuple of Answer
    theta, se, covariance, status
        The running estimator's during the test, and the final one's after it.
    module : Module or None
        In a multistage test, the items that are open to `draft`, `mark` and `submit`.
    report : dict
        What the design reports beside the estimate, such as `decision` or `score`.
    notes : dict
        How often any rule had to give way.

    Examples
    --------
    >>> session = ogive.read_design("demo/design.toml").start(seed=1)
    >>> while session.item is not None:
    ...     session = session.answer(session.item, 1)
    >>> session.status
    'ok'
    """

    @classmethod
    @checked
    def start(
        cls,
        design: BaseDesign,
        seed: int | None = None,
        *,
        examinee: int = 0,
        prior: Prior | None = None,
        group: str | float | None = None,
        seen: str | Iterable[str] = (),
        exposure: ExposureCounts | None = None,
        avoid: str | Iterable[str] = (),
    ) -> "Session":
        """Begin a test.

        Parameters
        ----------
        design : Design
        seed, examinee, prior, group, seen, exposure
            As for `Design.start`.
        avoid : str or list of str
            The ids of items to give only where no other will do, as on a retake. Each that is
            given is counted in `notes` as `seen_item_repeated`.

        Returns
        -------
        Session

        Examples
        --------
        >>> design = ogive.Design(ogive.Bank([1.0, 1.5, 2.0], [1.0, 0.0, -1.0]))
        >>> ogive.Session.start(design).item
        '3'
        """
        design.check_marking()
        session = cls.blank(
            design, seed, examinee=examinee, prior=prior, group=group, seen=seen, exposure=exposure
        )
        if avoid := listed_ids(avoid):
            Retakes.avoid(session.cohort, design.bank.positions(avoid))
        return session._advanced()

    @classmethod
    @checked
    def blank(
        cls,
        design: BaseDesign,
        seed: int | None = None,
        *,
        examinee: int = 0,
        prior: Prior | None = None,
        group: str | float | None = None,
        seen: str | Iterable[str] = (),
        exposure: ExposureCounts | None = None,
    ) -> "Session":
        """A session that has not yet chosen an item. The arguments are those of `start`."""
        seed = secrets.randbits(63) if seed is None else check_seed(seed)
        seen, allowed, chances = listed_ids(seen), None, design.fixed_chances
        if seen:
            allowed = np.ones((1, len(design.bank)), bool)
            allowed[0, design.bank.positions(seen)] = False
        if design.exposure.follows_counts:
            if exposure is None and design.exposure.max_rate != 1:
                raise InputError(_UNCOUNTED)
            counts = exposure or design.exposure_counts()
            counts.check(design.exposure, design.bank)
            chances = design.exposure.chances(counts, 1)
        prior = design.prior_for(1, prior, None if group is None else [group])
        keys = examinee_keys(seed, check_seed(examinee), 1)
        cohort = step.begin(design, keys, prior, allowed)
        if design.pilot:
            design.pilot.assign(cohort, seed + examinee, allowed)
        if chances is not None:
            design.exposure.draw(cohort, chances)
        return cls(design, seed, examinee, seen, cohort)

    @classmethod
    @checked
    def from_answers(
        cls,
        design: BaseDesign,
        answers: Iterable[Any],
        seed: int | None = None,
        *,
        examinee: int = 0,
        prior: Prior | None = None,
        group: str | float | None = None,
        seen: str | Iterable[str] = (),
        exposure: ExposureCounts | None = None,
    ) -> "Session":
        """The session after these answers, whoever chose the items.

        Parameters
        ----------
        design : Design
        answers : list
            Each an (item, response) pair in the design's codes, or an `Answer`.
        seed, examinee, prior, group, seen, exposure
            As for `Design.start`.

        Returns
        -------
        Session

        Examples
        --------
        >>> design = ogive.Design(ogive.Bank([1.0, 1.5, 2.0], [1.0, 0.0, -1.0]))
        >>> ogive.Session.from_answers(design, [("1", 1), ("3", 0)]).item
        '2'
        """
        design.check_marking()
        session = cls.blank(
            design, seed, examinee=examinee, prior=prior, group=group, seen=seen, exposure=exposure
        )
        given = (timed(design, marked(design, answer)) for answer in answers)
        return session.with_answers(given)._advanced()

    @classmethod
    @checked
    def from_json(
        cls, design: BaseDesign, text: str | bytes, *, rescore: bool = False
    ) -> "Session":
        """The session that `to_json` saved, with the same pending item. Nothing is chosen anew.

        Parameters
        ----------
        design : Design
            The one under which it was saved.
        text : str or bytes
        rescore : bool
            Carry its answers over to this design, whichever it was saved under.

        Returns
        -------
        Session

        Examples
        --------
        >>> design = ogive.Design(ogive.Bank([1.0, 1.5, 2.0], [1.0, 0.0, -1.0]))
        >>> ogive.Session.from_json(design, design.start().to_json()).item
        '3'
        """
        with saving.reading(text) as saved:
            design = design if rescore else saving.design_of(design, saved)
            session = cls.blank(design, saved["seed"], **saving.identity(design, saved))
            session = session.with_answers(Answer(*answer) for answer in saved["answers"])
            reason, drafts = saved["stop_reason"], saving.drafts_in(design, saved)
            if rescore:
                return session.end(reason) if reason else session._advanced()._with_open(drafts)
            saving.restore_rules(session.cohort, saved)
            if saved["item"] is not None:
                design.bank.position(saved["item"])
            return replace(session, item=saved["item"], stop_reason=reason, drafts=drafts)

    def to_json(self) -> str:
        """The log, the pending item and every rule's state, for `from_json`. It holds no score.

        Returns
        -------
        str

        Examples
        --------
        >>> design = ogive.Design(ogive.Bank([1.0, 1.5, 2.0], [1.0, 0.0, -1.0]))
        >>> design.start().to_json()
        '{"format": "ogive-session", ...}'
        """
        return saving.to_json(self)

    @checked
    def run(self, answer: Callable[[str], Any]) -> "Session":
        """Finish the test, timing each answer.

        Parameters
        ----------
        answer : function
            Takes an item's id, and returns the response. None skips the item.

        Returns
        -------
        Session

        Examples
        --------
        >>> design = ogive.Design(ogive.Bank([1.0, 1.5, 2.0], [1.0, 0.0, -1.0]))
        >>> len(design.start().run(lambda item: 1).answers)
        3
        """
        session = self
        while session.item is not None:
            asked = monotonic()
            response = answer(session.item)
            session = session.answer(session.item, response, seconds=monotonic() - asked)
        return session

    @checked
    def count_in(self, exposure: ExposureCounts) -> None:
        """Add this test to the exposure counts. Call it once, when the test is over.

        Parameters
        ----------
        exposure : ExposureCounts
            They are changed in place.

        Examples
        --------
        >>> design = ogive.Design(ogive.Bank([1.0, 1.5, 2.0], [1.0, 0.0, -1.0]))
        >>> counts = design.exposure_counts()
        >>> design.run(lambda item: 1).count_in(counts)
        >>> counts.given.tolist()
        [[1, 1, 1]]
        """
        exposure.check(self.design.exposure, self.design.bank)
        items = self.cohort.items[:, : self.cohort.length]
        exposure.add(self.design.exposure.band_of(self.cohort.theta), items)

    def merits(self) -> dict[str, float]:
        """The merit of every item that could come next, best first.

        Returns
        -------
        dict

        Examples
        --------
        >>> design = ogive.Design(ogive.Bank([1.0, 1.5, 2.0], [1.0, 0.0, -1.0]))
        >>> list(design.start().merits())
        ['3', '2', '1']
        """
        candidates = step.candidates(self.design, self.cohort.copy())
        merit, items = candidates.merit()[0], candidates.items(0)
        ranked = items[np.argsort(-merit[items], kind="stable")]
        return {self.design.bank.ids[item]: float(merit[item]) for item in ranked}


_UNCOUNTED = (
    "[exposure] max_rate needs counts that sessions share. Make counts = design.exposure_counts() "
    "once, pass exposure=counts to each session, and call session.count_in(counts) when it ends. "
    'Or set method = "sympson-hetter", which needs none.'
)
