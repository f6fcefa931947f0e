"""One person's test: a cohort of one."""

from ogive.engine.session.answers import Answer, Outcome
from ogive.engine.session.review import Module
from ogive.engine.session.session import Session

__all__ = ["Answer", "Module", "Outcome", "Session"]
