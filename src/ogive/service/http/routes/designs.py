"""For the operator: what is served, how exposed it is, and the files of any stored version."""

from collections import Counter, defaultdict
from typing import Any, get_args

import numpy as np
from fastapi import FastAPI
from fastapi.responses import PlainTextResponse

from ogive.io.banks.writing import bank_table
from ogive.io.designs import design_text
from ogive.io.output import csv_bytes
from ogive.service.http.messages import Version
from ogive.service.http.routes.results import Csv
from ogive.service.sessions import taker_view
from ogive.service.sessions.manager import SessionManager
from ogive.service.storage import exposure
from ogive.service.storage.records import State


def add_to(app: FastAPI, manager: SessionManager) -> None:
    catalog = manager.catalog

    @app.get("/v1/designs")
    def list_designs() -> list[dict[str, Any]]:
        """The designs that are served, with their sessions by state and by version."""
        manager.close_overdue()
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        versions: dict[str, Counter[str]] = defaultdict(Counter)
        for name, version, state, count in manager.store.counts():
            counts[name][state] += count
            versions[name][version] += count
        return [
            {
                "name": name,
                "version": version,
                "title": catalog[version].delivery.title,
                "traits": catalog[version].bank.traits,
                "items": len(catalog[version].bank),
                "groups": list(catalog[version].population.groups or ()),
                "no_page_because": taker_view.page_problem(catalog[version]),
                "sessions": {state: counts[name][state] for state in get_args(State)},
                "versions": versions[name],
            }
            for name, version in catalog.served.items()
        ]

    @app.get("/v1/versions/{version}/exposure")
    def read_exposure(version: Version) -> dict[str, Any]:
        """How often each item was shown, commonest first. Open tests count only under a cap."""
        design = catalog[version]
        counts = exposure.read(manager.database, design)
        given, tests = counts.given.sum(axis=0), int(counts.examinees.sum())
        used = np.argsort(-given, kind="stable")[: np.count_nonzero(given)]
        items = [
            {"item": design.bank.ids[at], "count": int(given[at]), "rate": float(given[at] / tests)}
            for at in used
        ]
        return {"tests": tests, "max_rate": design.exposure.max_rate, "items": items}

    @app.get("/v1/versions/{version}/design.toml", response_class=PlainTextResponse)
    def download_design(version: Version) -> str:
        """A stored design, to be saved beside its bank.csv."""
        return design_text(catalog[version])

    @app.get("/v1/versions/{version}/bank.csv", response_class=Csv)
    def download_bank(version: Version) -> Csv:
        return Csv([csv_bytes(bank_table(catalog[version].bank))])
