"""Item banks, the response models, and people's answers to them."""

from ogive.irt.bank import Bank, Item
from ogive.irt.checks import BankError
from ogive.irt.responses import (
    SKIPPED,
    TIMED_OUT,
    UNANSWERED,
    DenseResponses,
    Responses,
    SparseResponses,
)

__all__ = [
    "SKIPPED",
    "TIMED_OUT",
    "UNANSWERED",
    "Bank",
    "BankError",
    "DenseResponses",
    "Item",
    "Responses",
    "SparseResponses",
]
