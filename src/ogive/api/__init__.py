"""Everything that `import ogive` offers. Here, files and frames meet the engine."""

from typing import TYPE_CHECKING, Any

from ogive._core.arguments import check_exports
from ogive._core.errors import InputError
from ogive._core.stored import reopening
from ogive.api.analysis import compare_fits, link, sum_scores
from ogive.api.calibrating import calibrate, estimate_prior, write_calibration
from ogive.api.evaluating import compare_models
from ogive.api.scoring import posterior, score
from ogive.api.studies import compare, simulate, simulate_blocks, write_report
from ogive.cohort import Cohort
from ogive.engine.design import Design
from ogive.engine.explain import Explanation, explain
from ogive.engine.scores import Scores
from ogive.engine.session import Answer, Module, Session
from ogive.engine.sympson_hetter import sympson_hetter
from ogive.estimation import Posterior
from ogive.io.banks.reading import read_bank
from ogive.io.banks.writing import bank_table, write_bank
from ogive.io.designs import read_design, write_design
from ogive.io.responses.reading import read_responses
from ogive.irt import Bank, Item, Responses
from ogive.irt.priors import Jeffreys, Normal, Uniform
from ogive.rules.base import Criterion, StoppingRule
from ogive.rules.constraints.exposure import ExposureCounts
from ogive.rules.multistage.panel import Panel
from ogive.simulation.comparison import Comparison
from ogive.simulation.exact import ExactEvaluation, PopulationResults, evaluate
from ogive.simulation.forms import assemble
from ogive.simulation.statistics.pairs import Difference
from ogive.simulation.statistics.summary import Summary
from ogive.simulation.study import Study, summarize

if TYPE_CHECKING:
    from ogive.calibration.analysis.model_fit import ModelFit
    from ogive.calibration.linking.link import Link
    from ogive.calibration.result import Calibration, Factors, Flag, Group

__all__ = [
    "Answer",
    "Bank",
    "Calibration",
    "Cohort",
    "Comparison",
    "Criterion",
    "Design",
    "Difference",
    "ExactEvaluation",
    "Explanation",
    "ExposureCounts",
    "Factors",
    "Flag",
    "Group",
    "InputError",
    "Item",
    "Jeffreys",
    "Link",
    "ModelFit",
    "Module",
    "Normal",
    "Panel",
    "PopulationResults",
    "Posterior",
    "Responses",
    "Scores",
    "Session",
    "StoppingRule",
    "Study",
    "Summary",
    "Uniform",
    "assemble",
    "bank_table",
    "calibrate",
    "compare",
    "compare_fits",
    "compare_models",
    "estimate_prior",
    "evaluate",
    "explain",
    "link",
    "posterior",
    "read_bank",
    "read_design",
    "read_responses",
    "reopening",
    "score",
    "simulate",
    "simulate_blocks",
    "sum_scores",
    "summarize",
    "sympson_hetter",
    "write_bank",
    "write_calibration",
    "write_design",
    "write_report",
]

check_exports(globals())


def __getattr__(name: str) -> Any:
    """Calibration's result types, which load on first use so that scoring starts without them."""
    if name not in __all__:
        raise AttributeError(f"module 'ogive' has no attribute {name!r}")
    from ogive.calibration import result
    from ogive.calibration.analysis import model_fit
    from ogive.calibration.linking import link

    return next(getattr(each, name) for each in (result, model_fit, link) if name in vars(each))
