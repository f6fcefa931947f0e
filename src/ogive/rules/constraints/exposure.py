"""Keeping any item from being seen too often: the [exposure] table, and the counts behind it."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import kernel
from ogive._core.draws import Keys, Purpose, uniform
from ogive._core.errors import InputError
from ogive._core.settings import PerTrait, Settings
from ogive.cohort import Cohort
from ogive.irt import Bank
from ogive.rules.candidates import Candidates, Subset
from ogive.rules.constraints.base import Constraint, Outline
from ogive.rules.constraints.shadow import ShadowTest

_SPILL = 4.0
_PRIOR_USES = 3  # offers that count as taken, so that an item of which little is known is held back
_EXPOSURE = int(Purpose.EXPOSURE)

Chance = Annotated[float, Field(ge=0, le=1)]


class ExposureSettings(Settings):
    """Each examinee starts with a random part of the bank withheld.

    Under `eligibility` the chances follow the counts so far; under `sympson-hetter` they are
    fixed: `acceptance` names a bank column or maps ids to chances, or else they are calibrated.
    `bands` are ability cuts (on the first trait) within each of which the cap applies too.
    """

    max_rate: float | None = Field(None, gt=0, le=1)
    method: Literal["eligibility", "sympson-hetter"] = "eligibility"
    bands: PerTrait = ()
    acceptance: str | dict[str, Chance] | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        fixed = self.method == "sympson-hetter"
        if self.acceptance is not None and not fixed:
            raise ValueError("acceptance is for method 'sympson-hetter'.")
        if self.bands and (fixed or (np.diff(self.bands) <= 0).any()):
            raise ValueError("bands must rise, and are for method 'eligibility'.")
        if (self.bands or fixed) and not self.max_rate and self.acceptance is None:
            raise ValueError("max_rate is required.")
        return self

    @property
    def follows_counts(self) -> bool:
        return bool(self.max_rate) and self.method == "eligibility"

    def stated_chances(self, bank: Bank) -> Floats | None:
        """(1, items): Sympson-Hetter chances, if they are given."""
        if isinstance(self.acceptance, str):
            return bank.numbers(self.acceptance, 0, 1)[None]
        if self.acceptance is None:
            return None
        chances = np.ones((1, len(bank)))
        chances[0, bank.positions(self.acceptance)] = list(self.acceptance.values())
        return chances

    def band_of(self, theta: Floats) -> Ints:
        return np.searchsorted(self.bands, theta[:, 0], "right")

    def chances(
        self, counts: "ExposureCounts", block: int, offered: Floats | None = None
    ) -> Floats:
        """(bands, items): the chances that bring the next `block` examinees to the cap.

        `offered` (bands, items) says for how many of those counted each item was eligible. Without
        it, whoever is offered an item is expected to take it.
        """
        rate, total = self.max_rate or 1.0, int(counts.examinees.sum())
        uses = np.array([counts.given, counts.given if offered is None else offered], float)

        def room(examinees: Floats, coming: Floats, given: Floats, offers: Floats) -> Floats:
            # Nobody can be refused an item until the cap allows one use of it.
            share = (np.maximum(rate * (examinees + coming), 1) - given) / coming
            uptake = np.minimum((given + _PRIOR_USES) / (offers + _PRIOR_USES), 1)
            return np.maximum(share, share / uptake)

        chances = room(np.array(total), np.array(block), *uses.sum(axis=1))[None]
        if self.bands:
            examinees = counts.examinees[:, None].astype(float)
            own = room(examinees, np.maximum(block * examinees / max(total, 1), 1), *uses)
            # People pass through other bands on the way to their own, so an item that runs over
            # in one band despite being withheld there is withheld in the others too.
            chances = np.minimum(np.minimum(chances, own), 1 + _SPILL * own.min(axis=0))
        return np.clip(chances, 0, 1)

    def next_round(self, done: int, total: int) -> int:
        """How many of a study's examinees to test before the counts are brought up to date.

        Rounds start at one, as withholding items blindly would use others that live tests never
        do. They end small, so that those left can make up for an item that went over the cap.
        """
        left = total - done
        # By chance a round's count strays by √(rate·size), and those left can undo rate·left.
        shrinking = int(min(left / 4, (self.max_rate or 1) * left**2 / 50))
        return max(min(done // 2, max(shrinking, total // 128), left), 1)

    def draw(self, cohort: Cohort, chances: Floats) -> None:
        """Settle once what each examinee may get. One draw per item serves for every band."""
        items = np.arange(len(cohort.bank))
        if len(cohort) > 1:
            # Most of a large bank is never near the cap, and shares one column. A session, which
            # is saved without its cache, keeps a column for each item.
            controlled = chances.min(axis=0) < 1
            _, items, columns = np.unique(
                np.where(controlled, items, -1), return_index=True, return_inverse=True
            )
            cohort.cache[ExposureSettings] = (columns,)
        cohort.memory["eligible"] = _draws(cohort.keys, items, chances.take(items, 1))

    def allowed(self, cohort: Cohort) -> Mask | None:
        """(examinees, items): `drawn_subset` in full."""
        subset = self.drawn_subset(cohort)
        return subset.mask() if subset else None

    def drawn_subset(self, cohort: Cohort) -> Subset | None:
        """The items that each examinee's draw allows in their present band, if there was a draw."""
        if (drawn := cohort.memory.get("eligible")) is None:
            return None
        (people, bands, width), (columns,) = drawn.shape, cohort.cache.get(ExposureSettings, [None])
        rows = np.arange(people) * bands + self.band_of(cohort.theta) if bands > 1 else None
        return Subset.of(drawn.reshape(-1, width), rows=rows, groups=columns)


@dataclass(eq=False)
class ExposureControl(Constraint):
    """Keeps to each examinee's draw. Whoever holds the counts makes that, with `draw`."""

    exposure: ExposureSettings

    table, settings = "exposure", ExposureSettings

    @classmethod
    def of(cls, settings: ExposureSettings, bank: Bank) -> Self | None:
        is_stated = settings.stated_chances(bank) is not None
        return cls(settings) if settings.max_rate or is_stated else None

    def prepare(self, outline: Outline) -> None:
        cap, length, items = self.exposure.max_rate or 1, outline.shortest, outline.pool.sum()
        # Under a blueprint a cap is soft.
        if cap < length / items and not outline.constraints.find(ShadowTest):
            raise InputError(
                f"max_rate is {cap}, but tests of {length} out of {items} items need at least "
                f"{length / items:.3g}."
            )

    def narrow(self, candidates: Candidates) -> None:
        if allowed := self.exposure.drawn_subset(candidates.cohort):
            candidates.prefer(allowed, "exposure_cap_gave_way", whole_test=True)


@dataclass(eq=False)
class ExposureCounts:
    """The counts that sessions under an exposure cap share. `Design.exposure_counts` makes them.

    Attributes
    ----------
    examinees : array of int, (bands,)
        How many were tested, by the band of ability in which they ended.
    given : array of int, (bands, items)
        How many of those were given each item.

    Examples
    --------
    >>> design = ogive.read_design("demo/design.toml").replace(exposure={"max_rate": 0.5})
    >>> counts = design.exposure_counts()
    >>> design.run(lambda item: 1, exposure=counts).count_in(counts)
    >>> counts.examinees.tolist()
    [1]
    """

    examinees: Ints
    given: Ints

    @classmethod
    def empty(cls, exposure: ExposureSettings, bank: Bank) -> "ExposureCounts":
        bands = len(exposure.bands) + 1
        return cls(np.zeros(bands, np.int64), np.zeros((bands, len(bank)), np.int64))

    def check(self, exposure: ExposureSettings, bank: Bank) -> None:
        if self.given.shape != (len(exposure.bands) + 1, len(bank)):
            raise InputError("these counts are another design's. Use design.exposure_counts().")

    def add(self, bands: Ints, items: Ints) -> None:
        """Count finished tests: each one's band, and its row of bank positions padded with -1."""
        self.examinees += np.bincount(bands, minlength=len(self.examinees))
        cells = (bands[:, None] * self.given.shape[1] + items)[items >= 0]
        self.given += np.bincount(cells, minlength=self.given.size).reshape(self.given.shape)


@kernel
def _draws(keys: Keys, items: Ints, chances: Floats) -> Mask:
    """(examinees, bands, items)."""
    drawn = np.empty((len(keys), len(chances), len(items)), np.bool_)
    for row in range(len(keys)):
        for band in range(len(chances)):
            for at in range(len(items)):
                draw = uniform(keys[row], _EXPOSURE, np.uint64(items[at]))
                drawn[row, band, at] = draw < chances[band, at]
    return drawn
