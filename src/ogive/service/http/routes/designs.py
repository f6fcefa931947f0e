"""What is served, when it is open, and how exposed its items are."""

from collections import Counter
from datetime import datetime
from typing import Annotated, Any, get_args

from fastapi import FastAPI, Response
from pydantic import BeforeValidator, Field

from ogive.service.http.dependencies import ANY_ROLE, Logged
from ogive.service.http.messages import Label, RequestBody, Version, reply, with_timestamps
from ogive.service.programme import timing
from ogive.service.programme.exposure_report import exposure_report
from ogive.service.sessions import taker_view
from ogive.service.sessions.manager import SessionManager
from ogive.service.storage import designs
from ogive.service.storage.queries import Selection, SessionCount
from ogive.service.storage.records import State


def _seconds(text: Any) -> float:
    try:
        moment = datetime.fromisoformat(text)
        if moment.tzinfo and 2000 <= moment.year < 3000:
            return moment.timestamp()
    except (TypeError, ValueError):
        pass
    raise ValueError("must be a time with its zone, such as 2030-06-01T09:00+02:00.")


Moment = Annotated[float, BeforeValidator(_seconds, json_schema_input_type=datetime)]


class NewSettings(RequestBody):
    """What is left out stays as it is."""

    opens_at: Moment | None = None
    closes_at: Moment | None = Field(None, description="Tests in progress end then.")
    retakes_avoid: designs.RetakesAvoid = Field(
        "keyed", description="Which items that an examinee has seen are left out."
    )


def add_to(app: FastAPI, manager: SessionManager) -> None:
    catalog, store, database = manager.catalog, manager.store, manager.database

    @app.get("/v1/designs", openapi_extra=ANY_ROLE)
    def list_designs() -> list[dict[str, Any]]:
        """The designs that are served, with their sessions by state and by version."""
        manager.close_overdue()
        counts = store.counts()
        return [
            described(name, version, [kind for kind in counts if kind.design == name])
            for name, version in catalog.served.items()
        ]

    def described(name: str, version: str, kinds: list[SessionCount]) -> dict[str, Any]:
        design, states = catalog[version], dict.fromkeys(get_args(State), 0)
        versions, out_of_date = Counter[str](), {"running": 0, "finished": 0}
        for kind in kinds:
            states[kind.state] += kind.sessions
            versions[kind.version] += kind.sessions
            if kind.state in out_of_date and (kind.rescored_under or kind.version) != version:
                out_of_date[kind.state] += kind.sessions
        return {
            "name": name,
            "version": version,
            "title": design.delivery.title,
            "traits": design.bank.traits,
            "items": len(design.bank),
            "groups": list(design.population.groups or ()),
            "is_timed": bool(design.stop.seconds or design.delivery.item_seconds),
            "no_page_because": taker_view.page_problem(design),
            "roster_columns": designs.read_list(database, name, "roster_columns"),
            "settings": with_timestamps(designs.settings(database, name)),
            "sessions": states,
            "versions": versions,
            "out_of_date": out_of_date,
        }

    @app.patch("/v1/designs/{name}/settings")
    def change_settings(name: Label, body: NewSettings, operation: Logged) -> dict[str, Any]:
        """Opening and closing times, and what a retake leaves out. They outlast versions."""
        changes = {setting: getattr(body, setting) for setting in sorted(body.model_fields_set)}
        timing.change_settings(manager, catalog.known(name), changes, operation)
        return with_timestamps(designs.settings(database, name))

    @app.get("/v1/designs/{name}/exposure", openapi_extra=ANY_ROLE)
    def read_exposure(name: Label) -> Response:
        """How often each item was shown, under any version. Open tests count only under a cap."""
        return reply(exposure_report(store.exposure, [name], catalog[catalog.current(name)[1]]))

    @app.get("/v1/versions/{version}/exposure", openapi_extra=ANY_ROLE)
    def read_exposure_of_version(version: Version) -> Response:
        """The same, added up over the names that have or had this version."""
        names = {kind.design for kind in store.counts(Selection(version=version))}
        names |= {name for name, served in catalog.served.items() if served == version}
        return reply(exposure_report(store.exposure, names, catalog[version]))
