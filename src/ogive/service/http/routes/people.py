"""Rosters, personal links, extra time, and all that is held about one examinee."""

from typing import Annotated, Any, Self

from fastapi import Depends, FastAPI, Query, Request, Response
from pydantic import Field, model_validator

from ogive.service.errors import NotFound
from ogive.service.http import messages
from ogive.service.http.dependencies import PROCTORS, READERS, BaseUrl, Creating, Logged
from ogive.service.http.messages import ExtraTime, ForDesign, Label, Person, reply
from ogive.service.programme import enrolment, roster, timing
from ogive.service.programme.erasure import erase
from ogive.service.sessions import views
from ogive.service.sessions.manager import SessionManager
from ogive.service.storage import designs
from ogive.service.storage.queries import Selection
from ogive.service.storage.records import SessionRecord
from ogive.service.storage.search import folded

_FILE = {"schema": {"type": "string"}, "example": "id,class\n0417,7b\n0418,7a\n"}
_UPLOAD = {"requestBody": {"required": True, "content": {"text/csv": _FILE}}}


class NewLinks(ForDesign):
    examinees: list[Label | Person] = Field(min_length=1, max_length=enrolment.MAX_PEOPLE)


class NewExtraTime(ForDesign):
    """For the sessions that match all that is given."""

    percent: ExtraTime
    examinee: Label | None = None
    group: Label | None = None
    attributes: dict[Label, Label] = Field({}, description="Values in columns of the roster.")

    @model_validator(mode="after")
    def _names_someone(self) -> Self:
        if not (self.examinee or self.group or self.attributes):
            raise ValueError("give examinee, group or attributes, to say whose time it is.")
        return self

    def matches(self, record: SessionRecord) -> bool:
        return self.group in (None, record.prior_group) and all(
            folded(record.attributes.get(name, "")) == folded(value)
            for name, value in self.attributes.items()
        )


async def _content(request: Request) -> bytes:
    return await request.body()


def add_to(app: FastAPI, manager: SessionManager) -> None:
    catalog, store = manager.catalog, manager.store

    @app.post("/v1/rosters/check", openapi_extra=PROCTORS | _UPLOAD)
    def check_roster(
        content: Annotated[bytes, Depends(_content)],
        design: Label | None = None,
        header: Annotated[bool | None, Query(description="Recognised, if left out.")] = None,
        examinee: Annotated[
            list[Label] | None, Query(description="The columns that name each person.")
        ] = None,
    ) -> dict[str, Any]:
        """Read a roster in CSV, tab-separated text or Excel, and make nothing.

        Each line's `person` is ready for `POST /v1/links`, unless it has a `problem`.
        """
        name, version = catalog.current(design)
        earlier = designs.read_list(manager.database, name, "roster_columns")
        found = roster.read_roster(content, catalog[version], header, examinee or (), earlier)
        roster.mark_duplicates(found, store, name)
        lines = [
            vars(line) | {"person": {k: getattr(line.person, k) for k in Person.model_fields}}
            for line in found.lines
        ]
        return vars(found) | {"lines": lines}

    @app.post(
        "/v1/links",
        status_code=201,
        response_model=list[messages.PersonalLink],
        openapi_extra=PROCTORS,
    )
    def make_links(body: NewLinks, operation: Creating, url: BaseUrl) -> Response:
        """A personal link for each examinee. No item is chosen until its taker starts."""
        people = [
            enrolment.Enrollee(who) if isinstance(who, str) else who.enrollee()
            for who in body.examinees
        ]
        name = enrolment.with_page(catalog, body.design)
        made = enrolment.enrol(manager, name, people, operation)
        return reply([views.link(url, *pair) for pair in made], 201)

    @app.post(
        "/v1/sessions/{id}/link", response_model=messages.PersonalLink, openapi_extra=PROCTORS
    )
    def replace_link(id: str, operation: Creating, url: BaseUrl) -> Response:
        """A new link to the same session. The old one stops working."""
        return reply(views.link(url, *enrolment.replace_link(manager, id, operation)))

    @app.post("/v1/extra-time", openapi_extra=PROCTORS)
    def give_extra_time(body: NewExtraTime, operation: Logged) -> dict[str, int]:
        """Lengthen both time limits of tests that are waiting or running. 0 takes it back."""
        name, percent = catalog.known(body.design), body.percent
        count = timing.give_extra_time(
            manager, name, body.examinee, body.matches, percent, operation
        )
        return {"sessions": count}

    def sessions_of(examinee: str) -> list[SessionRecord]:
        if records := list(store.each(Selection(examinee=examinee))):
            return records
        raise NotFound("no session has this examinee.")

    @app.get("/v1/examinees", response_model=messages.ExamineeReport, openapi_extra=READERS)
    def report_on_examinee(name: Label, operation: Logged) -> Response:
        """One person's sessions under every design, oldest first."""
        manager.close_overdue()
        records = sessions_of(name)
        operation.log_now("read_report", records[-1].design, records[-1].id)
        sessions = [views.listed(catalog, record) for record in records]
        served = catalog.served.keys() & {record.design for record in records}
        titles = {design: catalog[catalog.served[design]].delivery.title for design in served}
        return reply({"examinee": name, "sessions": sessions, "titles": titles})

    @app.delete("/v1/examinees")
    def erase_examinee(name: Label, operation: Logged) -> dict[str, int]:
        """Delete every session of one person, under every design."""
        return {"sessions": erase(store, sessions_of(name), "erase_examinee", operation)}
