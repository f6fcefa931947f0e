"""Who gets a decision. Leaving items unanswered must never lead to a higher class.

Whoever may stop at will can stop while ahead. So a class that was not settled is given only if it
would stand had the rest of the test gone as badly as it could.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.stored import refuse_new
from ogive.cohort import Patterns
from ogive.engine.base import BaseDesign
from ogive.engine.settings.report import Columns
from ogive.estimation import Estimates, Estimator
from ogive.estimation.modes import posterior_mode
from ogive.estimation.outcome import NO_ANSWERS, NO_MAXIMUM
from ogive.irt import UNANSWERED
from ogive.rules.selection.simple import FixedOrder
from ogive.rules.stopping.classification import Classifier

#: Each value of the column `no_decision`, and what it means.
NO_DECISION = {
    "no_answers": "no answer was scored",
    "no_score": "the answers give no score",
    "too_few_answers": "fewer than min_items answers were scored",
    "cut_short": "the test was cut short, and the rest of it could have changed the class",
    "skipped_items": "items with no key were not answered, and could have changed the class",
    "blank_answers": "counting blanks as wrong would lower the class. Declare NA as skipped if "
    "those items were given (--skipped NA), or as missing if they were not (--missing NA)",
}
_REASONS = np.array(["", *NO_DECISION])
_DECIDED, _NO_ANSWERS, _NO_SCORE, _TOO_FEW, _CUT_SHORT, _SKIPPED, _BLANKS = range(len(_REASONS))

_DOWN, _UP = -1, 1
_LEAST_INFORMATION = 0.01  # at a cut, as a share of the prior's
_FEW_ITEMS = 40
_FAR = 4.0  # prior SDs


class Ending(NamedTuple):
    """What is known of how tests ended, beyond their scored answers.

    `finished` (n,) marks those that a rule of the design ended. `doubtful`, shaped like the
    responses, marks unanswered items that the score leaves out but a decision must allow for.
    """

    finished: Mask | bool = False
    doubtful: Mask | None = None


@dataclass(frozen=True, eq=False)
class Decider:
    design: BaseDesign
    classifier: Classifier

    def columns(self, patterns: Patterns, found: Estimates, ending: Ending) -> Columns:
        """`decision`, and where that is blank, `no_decision` to say why."""
        design, classes = self.design, self._classes(patterns, found)
        reasons, answered = np.where(classes < 0, _NO_SCORE, _DECIDED), patterns.count_answers()
        reasons[answered < min(design.stop.min_items, design.longest)] = _TOO_FEW
        reasons[found.status == NO_ANSWERS] = _NO_ANSWERS
        finished, doubtful = ending.finished | (answered >= design.longest), ending.doubtful
        for constraint in () if finished.all() else design.constraints:
            finished |= constraint.completed(patterns)
        in_doubt = ~finished if doubtful is None else ~finished | doubtful.any(axis=1)
        if len(rows := np.flatnonzero(in_doubt & (reasons == _DECIDED))):
            own = Ending(finished[rows], None if doubtful is None else doubtful[rows])
            reasons[rows] = self._reasons_to_withhold(
                patterns.take(rows), found.take(rows), classes[rows], own
            )
        labels = np.array([*design.stop.classes, ""])
        return {
            "decision": labels[np.where(reasons, -1, classes)],
            "no_decision": _REASONS[reasons],
        }

    def allowing_for_blanks(self, report: Columns, if_skipped: Columns) -> Columns:
        """Withhold each class that would not stand if the file's blanks were skipped items."""
        higher = list(enumerate(self.design.stop.classes))[1:]
        given, other = (
            sum(rank * (each["decision"] == name) for rank, name in higher)
            for each in (report, if_skipped)
        )
        return report | {
            "decision": np.where(other < given, "", report["decision"]),
            "no_decision": np.where(other < given, _REASONS[_BLANKS], report["no_decision"]),
        }

    def _reasons_to_withhold(
        self, patterns: Patterns, found: Estimates, classes: Ints, ending: Ending
    ) -> Ints:
        """Why each class cannot be given, if what was not answered could have changed it."""
        design, answered, lowest = self.design, patterns.count_answers(), patterns
        skips = np.zeros_like(answered) if ending.doubtful is None else ending.doubtful.sum(axis=1)
        if skips.any():
            (items, responses), (_, worst) = patterns.filled, self._extreme(0, _DOWN)
            lowest = patterns.of(items, np.where(ending.doubtful, worst[items], responses))  # type: ignore[arg-type]
        # Any rule that ended the test ignored those skips, so ask again with them counted.
        is_running = lowest is patterns and design.final is design.estimate
        running = found if is_running else design.estimate.estimate(lowest)
        over = self._would_stop(lowest, running, answered + skips)
        left = np.where(over, 0, design.longest - answered - skips)
        # With no min_items, nothing says that a few answers are enough to be placed low either.
        above = np.where(~ending.finished & (design.stop.min_items == 0), left, 0)
        # Skips in doubt steered the test to items that tell little about the cut, so their own
        # lowest answers would not cost enough. Like the items not reached, they could be any.
        below = skips + (above if design.unanswered.not_reached else left)
        stands = np.ones(len(patterns), bool)
        for cut in range(len(self.classifier.cuts)):
            for side, more, tested in (
                (_DOWN, below, (classes == cut + 1) & (below > 0)),
                (_UP, above, (classes == cut) & (above > 0)),
            ):
                # Less than half of a test that settled nothing is not worth extending.
                stands[tested & (more > answered)] = False
                if len(rows := np.flatnonzero(tested & stands)):
                    other = self._extended_classes(
                        patterns.take(rows), more[rows], cut, side, design.final
                    )
                    stands[rows] = (other >= 0) & ((other - classes[rows]) * side <= 0)
        return np.where(stands, _DECIDED, np.where(skips, _SKIPPED, _CUT_SHORT))

    def _would_stop(self, patterns: Patterns, running: Estimates, given: Ints) -> Mask:
        """Whose test the design would have ended, by the rules that need no order of answers."""
        design, met = self.design, self.classifier.settled(patterns, running)
        if design.stop.se:
            targets = design.stop.targets(patterns.prior.traits)
            met |= (running.se <= targets).all(axis=1) & running.exists
        if curtailment := design.stop.curtailment(self.classifier):
            met |= curtailment.holds(patterns, running, given)
        if design.fewest > 1:
            met &= given >= design.fewest
        if isinstance(design.criterion, FixedOrder):
            # A gap before the last answer is no sign of an early stop.
            order = design.criterion.order[design.pool[design.criterion.order]]
            met &= _answered(patterns)[:, order].cumprod(axis=1).sum(axis=1) == given
        return met | (given >= design.longest)

    def _classes(self, patterns: Patterns, found: Estimates) -> Ints:
        theta = found.theta
        if theta.shape[1] == 1 and len(rows := np.flatnonzero(found.status == NO_MAXIMUM)):
            # An MLE that keeps rising passes every cut, or else one skip would beat all right.
            theta, part = theta.copy(), patterns.take(rows)
            theta[rows] = np.where(posterior_mode(part).theta > part.prior.means, np.inf, np.nan)
        return self.classifier.decide(patterns, theta)

    def _extended_classes(
        self, patterns: Patterns, more: Ints, cut: int, side: int, estimator: Estimator
    ) -> Ints:
        """The classes after `more` answers each, those that push hardest to one side of a cut."""
        order, categories = self._extreme(cut, side)
        unused = ~_answered(patterns)[:, order]
        places = np.argsort(~unused, axis=1, kind="stable")[:, : more.max()]
        wanted = np.take_along_axis(unused, places, 1) & (
            np.arange(places.shape[1]) < more[:, None]
        )
        added = order[places], np.where(wanted, categories[order[places]], UNANSWERED)
        longer = patterns.of(*map(np.hstack, zip(patterns.filled, added, strict=True)))
        return self._classes(longer, estimator.estimate(longer).reported())

    def _extreme(self, cut: int, side: int) -> tuple[Ints, Ints]:
        """The pool by how hard an answer can push to one side of a cut, and each item's answer."""
        design, point = self.design, self._point(cut)
        step = np.eye(len(point))[self.classifier.trait] * design.prior.widest * 1e-3
        known = design.bank.derived(Decider, dict[bytes, tuple[Ints, Ints]])
        if (key := np.r_[point, side * step].tobytes()) not in known:
            before, after = design.bank.log_probabilities([point - step, point + step])
            with np.errstate(invalid="ignore"):
                push = np.nan_to_num(side * (after - before), nan=-np.inf)
            known[key] = np.argsort(-push.max(axis=1), kind="stable"), push.argmax(axis=1)
        order, categories = known[key]
        return order[design.pool[order]], categories

    def _point(self, cut: int) -> Floats:
        point = self.design.prior.mean.copy()
        point[self.classifier.trait] = self.classifier.cuts[cut]
        return point

    def check_cuts(self) -> None:
        """Refuse a cut that leaves everyone on one side of it."""
        design, trait = self.design, self.classifier.trait
        for cut, stated in enumerate(design.stop.cuts):
            point = self._point(cut)
            weights = design.bank.information_weights(point[None])[0] * design.pool
            information = weights @ design.bank.slopes[:, trait] ** 2 * design.prior.widest**2
            side = _UP if point[trait] > design.prior.mean[trait] else _DOWN
            missed = [side] if information < _LEAST_INFORMATION else []
            for side in missed or (s for s in (_UP, _DOWN) if not self._can_pass(cut, s)):
                who = "no one could reach" if side == _UP else "no one could fall below"
                refuse_new(f"cuts: {who} {stated:g}. {self._likely_cause(stated, point[trait])}")

    def _can_pass(self, cut: int, side: int) -> bool:
        design = self.design
        groups = ["", *(design.population.groups or ())]
        prior = design.prior_for(len(groups), None, groups if groups[1:] else None)
        empty = np.empty((len(groups), 0), np.int32)
        nobody = Patterns(design.bank, prior, empty, empty.astype(np.int8), 0, 0)
        # A perfect score takes an MLE past any cut, so a far one must be within the MAP's reach.
        trait, estimator = self.classifier.trait, design.final
        distance = abs(self.classifier.cuts[cut] - prior.means[:, trait]).min()
        is_far = distance > _FAR * design.prior.sd[trait]
        if is_far and estimator.method not in ("eap", "map"):
            estimator = Estimator.of({"method": "map", "bounds": estimator.bounds}, "final")
        for length in sorted({min(design.longest, _FEW_ITEMS), design.longest}):
            classes = self._extended_classes(
                nobody, np.full(len(groups), length), cut, side, estimator
            )
            if ((classes < 0) | ((classes > cut) == (side == _UP))).any():
                return True
        return False

    def _likely_cause(self, stated: float, ability: float) -> str:
        design, trait = self.design, self.classifier.trait
        mean, sd = design.prior.mean[trait], design.prior.sd[trait]
        scale, (low, high) = design.report.line(trait), design.final.limits(design.prior)[:, trait]
        if design.stop.cuts_on == "score":
            if abs(stated - mean) < 4 * sd:
                return 'If it is an ability and not a score, leave out cuts_on = "score".'
        elif scale and abs((stated - scale[0]) / scale[1] - mean) < 4 * sd:
            return 'It is read as an ability. If it is a reported score, add cuts_on = "score".'
        if abs(ability - mean) > 6 * sd:
            return (
                f"It is an ability of {ability:g}, where the prior's mean is {mean:g} and its SD "
                f"{sd:.3g}. A cut is no sum or percentage. For one on a scale such as T, give "
                '[report] scale and cuts_on = "score".'
            )
        if not low < ability < high:
            return f"Estimates are bounded by {low:g} and {high:g}."
        return f"No answers to {design.longest} items lead that far. Move it, or lengthen the test."


def _answered(patterns: Patterns) -> Mask:
    """(n, items)."""
    items, responses = patterns.filled
    answered = np.zeros((len(patterns), len(patterns.bank)), bool)
    rows, columns = np.nonzero(responses >= 0)
    answered[rows, items[rows, columns]] = True
    return answered
