"""The routes that `--lti` adds."""

from fastapi import APIRouter, FastAPI

from ogive.service.lti.routes import launch, operator, setup, visits
from ogive.service.lti.routes.pages import PageRoute
from ogive.service.lti.tool import LtiTool


def add_to(app: FastAPI, tool: LtiTool) -> None:
    pages = APIRouter(route_class=PageRoute)
    for routes in (launch, visits, setup):
        routes.add_to(pages, tool)
    app.include_router(pages, include_in_schema=False)
    visits.add_trials_to(app, tool)
    operator.add_to(app, tool)
