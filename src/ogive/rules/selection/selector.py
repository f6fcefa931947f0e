"""Picking the next item from the candidates."""

import numpy as np

from ogive._core.arrays import Floats, Ints, least
from ogive._core.draws import Purpose, uniforms
from ogive._core.errors import InputError
from ogive.cohort import Cohort
from ogive.estimation.accuracy import AccuracyPredictor
from ogive.irt import Bank
from ogive.rules.base import Criterion
from ogive.rules.candidates import NO_ITEM, Candidates, Preference, Subset
from ogive.rules.selection.bayesian import Averaged
from ogive.rules.selection.optimal import Information
from ogive.rules.selection.picking import NO_DRAWS, pick
from ogive.rules.selection.settings import Select
from ogive.rules.stopping.settings import Stop


class Selector:
    """A criterion, with the settings of [select] that apply to every criterion."""

    def __init__(
        self,
        select: Select,
        bank: Bank,
        stop: Stop,
        max_items: int | None,
        accuracy: AccuracyPredictor,
    ) -> None:
        self.criterion = self._first_criterion = select.build(bank, max_items, accuracy)
        # A starting ability is a point, which a criterion that averages over ability cannot use.
        if select.start and isinstance(self.criterion, Averaged):
            self._first_criterion = Information(self.criterion.aim)
        self._randomesque = min(select.randomesque, len(bank))
        if select.skip_precise_traits and not stop.se:
            raise InputError("skip_precise_traits needs [stop] se.")
        self._target_se = stop.targets(len(bank.traits)) if select.skip_precise_traits else None
        self._main_trait = np.abs(bank.slopes).argmax(axis=1)

    def criterion_for(self, cohort: Cohort) -> Criterion:
        return self.criterion if cohort.length else self._first_criterion

    def candidates(self, cohort: Cohort) -> Candidates:
        """Every available item, before the constraints narrow them."""
        own = []
        if (preferred := self.criterion.preferred(cohort)) is not None:
            own.append(Preference(preferred))
        if self._target_se is not None:
            own.append(Preference(Subset.of(cohort.se > self._target_se, groups=self._main_trait)))
        return Candidates(cohort, self.merit, own)

    def merit(self, cohort: Cohort) -> Floats:
        criterion = self.criterion_for(cohort)
        merit = np.ascontiguousarray(criterion.merit(cohort), dtype=float)
        if merit.shape != cohort.available.shape:
            shapes = f"{merit.shape}, but must be (examinees, items) = {cohort.available.shape}"
            raise InputError(f"the merit of {type(criterion).__name__} has shape {shapes}.")
        return merit

    def pick(self, candidates: Candidates) -> Ints:
        """Each examinee's item: as prescribed, or by a pruned search, or else by a full scan."""
        cohort, prescribed, draws = candidates.cohort, candidates.prescribed, NO_DRAWS
        if prescribed is not None:
            candidates.note_against(prescribed)
            if least(prescribed) >= 0:
                return prescribed
        if self._randomesque > 1:
            draws = uniforms(cohort.keys, Purpose.RANDOMESQUE, 1, cohort.length).ravel()
        items, criterion = None, self.criterion_for(cohort)
        # A live session is too little work to pay for a search's table, or for compiling it.
        if len(cohort) > 1 and candidates.known_merit is None and criterion.searches(cohort.bank):
            items = criterion.best(cohort, candidates.ideal(), self._randomesque, draws)
        if items is None and prescribed is None:
            return self._scan(candidates, np.arange(len(cohort)), draws)
        if prescribed is not None:
            items = np.where(prescribed < 0, NO_ITEM if items is None else items, prescribed)
        assert items is not None
        if least(items) < 0:
            rest = np.flatnonzero(items < 0)
            items[rest] = self._scan(candidates, rest, draws[rest % len(draws)])
        return items

    def _scan(self, candidates: Candidates, rows: Ints, draws: Floats) -> Ints:
        if len(rows) == len(candidates.cohort):
            merit = candidates.merit()
        elif candidates.known_merit is None:
            merit = self.merit(candidates.cohort.take(rows))
        else:
            merit = candidates.known_merit[rows]
        items = pick(merit, candidates.mask(rows), self._randomesque, draws)
        if least(items) < 0:
            raise InputError(f"{type(self.criterion).__name__} gave an item a merit of NaN.")
        return items
