"""The estimates that a session passed through."""

from ogive.engine.scores import Scores
from ogive.engine.session import Session


def path_of(session: Session) -> Scores:
    """The running estimator's scores before any answer, and after each."""
    design = session.design
    who = {"prior": session.cohort.prior, "exposure": design.exposure_counts()}
    steps = [Session.blank(design, session.seed, **who)]  # type: ignore[arg-type]
    for answer in session.answers:
        steps.append(steps[-1].with_answers([answer]))
    return Scores.join([step.scores for step in steps])
