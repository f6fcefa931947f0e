"""Item banks, the response models, and people's answers to them."""

from ogive.items.bank import Bank
from ogive.items.checks import BankError, Problem
from ogive.items.responses import (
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
    "Problem",
    "Responses",
    "SparseResponses",
]
