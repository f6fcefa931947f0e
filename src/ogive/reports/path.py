"""The estimates that a session passed through."""

from ogive.engine.scores import Scores
from ogive.engine.session import Session


def path_of(session: Session) -> Scores:
    """Where the test started from, and the interim estimator's scores after each answer."""
    design = session.design
    who = {"prior": session.cohort.prior, "exposure": design.exposure_counts()}
    steps = [Session.blank(design, session.seed, **who)]  # type: ignore[arg-type]
    for answer in session.answers:
        steps.append(steps[-1].with_answers([answer]))
    scores = Scores.join([step.scores for step in steps])
    scores.theta[:1], scores.covariance[:1], _ = steps[0].position
    return scores
