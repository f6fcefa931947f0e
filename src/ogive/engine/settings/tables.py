"""The tables of a design: as they were stated, and as they are in effect."""

import json
from collections.abc import Callable, Mapping
from inspect import Parameter, signature
from typing import Any, TypedDict, TypeVar

from ogive._core.errors import InputError, suggestion
from ogive._core.settings import Settings
from ogive._core.stored import EARLIER_DEFAULTS, is_reopening
from ogive.engine.settings.delivery import Delivery
from ogive.engine.settings.grade import Grade
from ogive.engine.settings.population import Population
from ogive.engine.settings.report import Report
from ogive.engine.settings.unanswered import Unanswered
from ogive.estimation import Estimator
from ogive.estimation.accuracy import Benchmark
from ogive.irt import Bank
from ogive.irt.coding import Coding
from ogive.irt.priors import Prior
from ogive.rules.constraints.registry import CONSTRAINTS
from ogive.rules.selection.settings import Select
from ogive.rules.stopping.settings import PRESET_CRITERION, Stop

F = TypeVar("F", bound=Callable[..., Any])
Table = Settings | Mapping[str, Any] | None

TABLES: dict[str, type[Settings]] = {
    "prior": Population,
    "estimate": Estimator,
    "final": Estimator,
    "select": Select,
    "stop": Stop,
    **{constraint.table: constraint.settings for constraint in CONSTRAINTS},
    "unanswered": Unanswered,
    "responses": Coding,
    "report": Report,
    "delivery": Delivery,
    "benchmark": Benchmark,
    "grade": Grade,
}


class TableKeywords(TypedDict, total=False):
    """The keywords that editors offer."""

    prior: Table | Prior
    estimate: Table
    final: Table
    select: Table
    stop: Table
    content: Table
    exposure: Table
    multistage: Table
    trial: Table
    unanswered: Table
    responses: Table
    report: Table
    delivery: Table
    benchmark: Table
    grade: Table


def takes_tables(function: F) -> F:
    """Have `help` show a keyword for each of `TABLES`, in place of the function's `**tables`."""
    own, kinds = signature(function), TableKeywords.__annotations__
    keywords = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kinds.get(name, Table))
        for name in TABLES
    ]
    *leading, _ = own.parameters.values()
    function.__signature__ = own.replace(parameters=[*leading, *keywords])  # type: ignore[attr-defined]
    return function


class DesignTables:
    """`stated` are the user's tables. `given` adds the bank's prior, or the defaults of 0.1.

    `resolved` are those that the design worked out, such as a panel that it assembled.
    """

    def __init__(self, bank: Bank, tables: Mapping[str, Any]) -> None:
        self.reopened, self._traits = is_reopening(), len(bank.traits)
        self.stated = {name: _parse(name, t) for name, t in tables.items() if t is not None}
        self.resolved: dict[str, Settings] = {}
        self.given = _with_earlier_defaults(self.stated) if self.reopened else self.stated
        if bank.population and not self.reopened:
            self.given = {"prior": _parse("prior", bank.population)} | self.given

    @property
    def identifying(self) -> dict[str, Settings]:
        """Those that the fingerprint covers."""
        return self.stated if self.reopened else self.given

    def fingerprint_text(self) -> str:
        tables = self.identifying | self.resolved
        text = json.dumps({name: table.given() for name, table in tables.items()}, sort_keys=True)
        return text if self.reopened else f"{text}2"

    def in_effect(self) -> dict[str, Any]:
        """Every table, with the defaults that depend on the bank or on another table."""
        tables: dict[str, Any] = {name: kind() for name, kind in TABLES.items()}
        tables |= {"stop": Stop(se=(0.3,), max_items=30 * self._traits)} | self.given
        for name in ("estimate", "final"):
            method = tables[name].method_for(self._traits)
            tables[name] = tables[name].model_copy(update={"method": method})
        if "final" not in self.given:
            tables["final"] = tables["estimate"]
        names_criterion = tables["select"].given().keys() & {"criterion", "use_prior"}
        if tables["stop"].preset and not names_criterion:
            tables["select"] = tables["select"].model_copy(update={"criterion": PRESET_CRITERION})
        return tables


def _with_earlier_defaults(tables: dict[str, Settings]) -> dict[str, Settings]:
    filled = dict(tables)
    for name, defaults in EARLIER_DEFAULTS.items():
        table = tables.get(name) or TABLES[name]()
        unstated = {key: value for key, value in defaults.items() if key not in table.given()}
        filled[name] = table.model_copy(update=unstated)
    return filled


def _parse(name: str, table: Any) -> Settings:
    if name not in TABLES:
        raise InputError(f"[{name}] is not a table of a design.{suggestion(name, TABLES)}")
    if isinstance(table, Prior):
        if table.people is not None:
            raise InputError("a design has one prior; pass each examinee's to start or simulate.")
        table = table.settings()
    return TABLES[name].of(table, name)
