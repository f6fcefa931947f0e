"""Words that fit a bank: a symptom scale has no abilities, and no correct responses."""

from typing import NamedTuple

from ogive.irt.bank import Bank
from ogive.irt.coding import DIGEST, TASK


class Wording(NamedTuple):
    """`raised` and `lowered` describe an item whose scores are higher or lower than expected.

    `if_negative` and `if_flat` are advice on a slope.
    """

    level: str
    levels: str
    top_response: str
    raised: str
    lowered: str
    if_negative: str
    if_flat: str
    examinees: str = "people"


ACHIEVEMENT = Wording(
    "ability",
    "abilities",
    "a correct response",
    "easier",
    "harder",
    "Is its key wrong, or should it be reversed?",
    "Check its key and its wording.",
)
RATING = Wording(
    "trait level",
    "trait levels",
    "endorsement",
    "rated higher",
    "rated lower",
    "Should it be reversed?",
    "Check its wording.",
)
BENCHMARK = ACHIEVEMENT._replace(
    if_negative="Is it mislabelled?", if_flat="Check its label and its wording.", examinees="models"
)


def wording_of(bank: Bank) -> Wording:
    """Without a key, items that have options or several categories are taken for ratings."""
    if TASK in bank.attributes and DIGEST in bank.attributes:
        return BENCHMARK
    rated = "option1" in bank.attributes or (bank.categories[bank.scored] > 2).any()
    return RATING if rated and not any(bank.attributes.get("key", ())) else ACHIEVEMENT
