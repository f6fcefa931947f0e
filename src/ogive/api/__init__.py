"""Everything that `import ogive` offers. Here, files and frames meet the engine."""

from ogive.api.scoring import posterior, score
from ogive.api.studies import simulate, simulate_blocks
from ogive.cohort import Cohort
from ogive.engine.design import Design
from ogive.engine.explain import explain
from ogive.engine.forms import assemble
from ogive.engine.scores import Scores
from ogive.engine.session import Answer, Session
from ogive.engine.study import Study
from ogive.engine.sympson_hetter import sympson_hetter
from ogive.errors import InputError
from ogive.files.banks import read_bank
from ogive.files.designs import read_design, write_design
from ogive.files.exports import write_bank
from ogive.files.responses import read_responses
from ogive.items import Bank
from ogive.priors import Jeffreys, Normal, Uniform
from ogive.reports.summary import Summary, summarize
from ogive.rules.base import Criterion, StoppingRule

__all__ = [
    "Answer",
    "Bank",
    "Cohort",
    "Criterion",
    "Design",
    "InputError",
    "Jeffreys",
    "Normal",
    "Scores",
    "Session",
    "StoppingRule",
    "Study",
    "Summary",
    "Uniform",
    "assemble",
    "explain",
    "posterior",
    "read_bank",
    "read_design",
    "read_responses",
    "score",
    "simulate",
    "simulate_blocks",
    "summarize",
    "sympson_hetter",
    "write_bank",
    "write_design",
]
