"""What a launch leads to: a learner's test, an instructor's results, or the choice of a test."""

from typing import Any, ClassVar, Literal

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import RedirectResponse

from ogive.service.auth.keys import hashed, new_secret
from ogive.service.auth.operations import Operation
from ogive.service.errors import Forbidden
from ogive.service.http.dependencies import BaseUrl
from ogive.service.http.routes import modules, taker
from ogive.service.http.routes.downloads import Csv
from ogive.service.http.static import PAGES, Assets, page
from ogive.service.lti import attempts
from ogive.service.lti.attempts import OWN_LIMIT, PLATFORM_LIMIT, Activity, attempt_limit
from ogive.service.lti.claims import OPEN_AGAIN, DeepLinking, Launch, invalid
from ogive.service.lti.deep_linking import content_item, reply_claims
from ogive.service.lti.platforms import Platform
from ogive.service.lti.results import as_download, results_of
from ogive.service.lti.routes.pages import Fields, allow_framing, render
from ogive.service.lti.tickets import HOUR, Ticket
from ogive.service.lti.tool import LtiTool
from ogive.service.programme.enrolment import Enrollee
from ogive.service.sessions import taker_view


class Visit(Ticket):
    """What one launch allows. A learner's names their session and not them, for erasure's sake."""

    kind: ClassVar = "visit"
    seconds: ClassVar = 2 * HOUR

    platform: str
    role: Literal["learner", "instructor", "author", "picker"]
    activity: str = ""
    session: str = ""
    limit: int | None = 1
    deployment_id: str = ""
    deep_linking: DeepLinking | None = None


def admit(tool: LtiTool, platform: Platform, launch: Launch) -> Visit:
    roles = launch.course_roles
    teaches = bool(roles & {"Instructor", "Administrator"})
    if launch.message_type == "LtiDeepLinkingRequest":
        if not launch.deep_linking or "ltiResourceLink" not in launch.deep_linking.accept_types:
            raise invalid("It does not ask for a link to an activity")
        if not (teaches or "ContentDeveloper" in roles):
            raise Forbidden("Only a teacher of the course can choose a test. Ask one to do so.")
        asked = launch.model_dump(include={"deployment_id", "deep_linking"})
        return Visit(platform=platform.id, role="picker", **asked)
    if not launch.resource_link:
        raise invalid("Its claim resource_link is missing")
    if not (teaches or roles & {"Learner", "ContentDeveloper"}):
        raise Forbidden("This test is for the course's learners and teachers. Ask to be enrolled.")
    is_learner = "Learner" in roles and not teaches
    activity = tool.attempts.note_activity(platform, launch, is_learner)
    limit = attempt_limit(launch.parameter(OWN_LIMIT), launch.parameter(PLATFORM_LIMIT))
    known: dict[str, Any] = {"platform": platform.id, "activity": activity.id, "limit": limit}
    if not is_learner:
        return Visit(role="instructor" if teaches else "author", **known)
    session = tool.attempts.latest(activity, launch.sub)[0] or tool.attempts.begin(
        activity, launch.sub, attempts.enrollee(platform, launch), None
    )
    return Visit(role="learner", session=session, **known)


def show(tool: LtiTool, visit: Visit, secret: str, action: str | None = None) -> Response:
    catalog = tool.manager.catalog
    if visit.role == "picker":
        served = ((name, catalog[version]) for name, version in catalog.served.items())
        titles = {n: d.delivery.title for n, d in served if not taker_view.page_problem(d)}
        return render("picker", ticket=secret, titles=titles)
    activity = tool.attempts.activity(visit.activity)
    assert activity
    if visit.role == "learner":
        return _for_learner(tool, visit, activity, secret, action)
    if action == "try":
        token = tool.trials.begin(activity.design)
        return RedirectResponse(f"trial/take?launch={hashed(secret)}#{token}", 303)
    rows = list(results_of(tool, activity)) if visit.role == "instructor" else None
    if action == "download" and rows is not None:
        operation = Operation(tool.manager.database, "an instructor", tool.manager.clock())
        operation.log_now("download", activity.design, f"results of activity {activity.id}")
        saving = {"Content-Disposition": 'attachment; filename="results.csv"'}
        return Csv(as_download(rows).as_csv(), headers=saving)
    return render("results", ticket=secret, activity=activity, limit=visit.limit, rows=rows)


def _for_learner(
    tool: LtiTool, visit: Visit, activity: Activity, secret: str, action: str | None
) -> Response:
    manager, user_id = tool.manager, tool.attempts.of_session(visit.session).user_id
    latest, used = tool.attempts.latest(activity, user_id)
    record = manager.read(latest or visit.session)
    session = record.id
    has_attempts_left = visit.limit is None or used < visit.limit
    if record.stop_reason and has_attempts_left and tool.attempts.is_open(activity):
        if not action:
            return render("retake", ticket=secret, activity=activity, used=used, limit=visit.limit)
        if action == "retake":
            person = Enrollee(
                record.examinee, record.prior_group, record.attributes, record.extra_time_percent
            )
            session = tool.attempts.begin(activity, user_id, person, latest)
    # Only a token's hash is stored, so each launch makes a new one.
    token = new_secret()
    manager.change(("id", session), lambda it: it.replace_token(hashed(token)))
    return RedirectResponse(f"../take?launch={hashed(secret)}#{token}", 303)


def _framed(tool: LtiTool, request: Request, digest: str) -> tuple[Visit, Platform] | None:
    """The visit with this hash, if there is one. Its platform may then frame the reply."""
    visit = tool.tickets.read(Visit, digest)
    if not visit or not (platform := tool.platforms.get(visit.platform)):
        return None
    allow_framing(request, platform.all_origins)
    return visit, platform


def add_to(router: APIRouter, tool: LtiTool) -> None:
    def current(request: Request, fields: dict[str, str]) -> tuple[Visit, Platform]:
        if not (found := _framed(tool, request, hashed(fields.get("ticket", "")))):
            raise Forbidden(f"This page has expired. {OPEN_AGAIN}")
        return found

    @router.post("/lti/visit")
    def continue_visit(request: Request, fields: Fields) -> Response:
        visit, _ = current(request, fields)
        return show(tool, visit, fields["ticket"], fields.get("action"))

    @router.post("/lti/choice")
    def return_choice(request: Request, fields: Fields, base: BaseUrl) -> Response:
        visit, platform = current(request, fields)
        if not (asked := visit.deep_linking):
            raise Forbidden("Only a teacher who is adding an activity can choose a test.")
        is_cancelled = fields.get("action") == "cancel"
        items = [] if is_cancelled else [content_item(tool.manager.catalog, asked, fields, base)]
        claims = reply_claims(platform, visit.deployment_id, asked, items)
        return render("return", url=asked.deep_link_return_url, jwt=tool.keys.sign(claims))

    @router.get("/take")
    @router.get("/lti/trial/take")
    def take(request: Request, launch: str = "") -> Response:
        """`launch` is a ticket's hash, which allows nothing but framing."""
        _framed(tool, request, launch)
        return page("take.html")


def add_trials_to(app: FastAPI, tool: LtiTool) -> None:
    """The taker's page has relative addresses, so under this prefix it calls these routes."""
    router = APIRouter(prefix="/lti/trial")
    taker.add_to(router, tool.trials)
    modules.add_taker_routes_to(router, tool.trials)
    app.include_router(router, include_in_schema=False)
    app.mount("/lti/trial/assets", Assets(directory=PAGES))
