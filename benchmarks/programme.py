"""The operator's requests with 100,000 sessions stored, and answers given during a rescore.

Set OGIVE_TEST_POSTGRES to the URL of a server on which databases may be made, to time that too.
"""

import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import sqlalchemy as sa

import ogive
from ogive.service.storage.schema import sessions
from tests.service.servers import POSTGRES, Server, scratch_database
from tests.service.support import Service, accepted, written

SESSIONS, TAKEN, LENGTH, RESCORED = 100_000, 20, 20, 3000
REQUESTS = {
    "counts": "/v1/designs",
    "a page of sessions": "/v1/sessions?design=design&limit=25",
    "a search that finds nobody": "/v1/sessions?design=design&limit=25&search=nobody",
    "exposure": "/v1/designs/design/exposure",
}


def run():
    kinds = ["SQLite", "PostgreSQL"] if POSTGRES else ["SQLite"]
    return [
        (f"{kind}, {label}", value, None, unit, None)
        for kind in kinds
        for label, value, unit in measure(kind)
    ]


def measure(kind):
    bank = ogive.read_bank(Path(__file__).with_name("workloads") / "one_trait_3pl.csv")
    design = ogive.Design(bank, stop={"max_items": LENGTH})
    with TemporaryDirectory() as folder, scratch_database(kind.lower(), Path(folder)) as address:
        fill(address, design)
        corrected = written(design.changed(report={"scale": "t"}), Path(folder))
        with Server.ogive(corrected, "--database", address) as server, server.client() as client:
            for label, path in REQUESTS.items():
                yield label, median(milliseconds(client.get, path) for _ in range(5)), "ms"
            yield from export(client)
            yield from rescore(server, client)


def fill(address, design):
    """A few tests are taken, and their rows are copied under other names."""
    with Service(address, {"design": design}) as service:
        for seed in range(TAKEN):
            service.answer(
                service.create(seed=seed), *random.Random(seed).choices((0, 1), k=LENGTH)
            )
    database, copied = service.manager.database, TAKEN
    own = ("id", "token_hash", "examinee", "search")
    columns = [column for column in sessions.c if column.name != "number"]
    while copied < SESSIONS:
        suffix = f"x{copied}"
        values = [c + suffix if c.name in own else c for c in columns]
        more = min(copied, SESSIONS - copied, 5000)
        source = sa.select(*values).where(sessions.c.number <= more)
        database.write(sa.insert(sessions).from_select(columns, source), {})
        copied += more
    if not database.is_sqlite:
        database.write(sa.text("VACUUM ANALYZE sessions"), {})  # As PostgreSQL does by itself.
    database.close()


def milliseconds(request, path, **more):
    began = perf_counter()
    request(path, **more).raise_for_status()
    return 1000 * (perf_counter() - began)


def export(client):
    began = perf_counter()
    with client.stream("GET", "/v1/exports/results.csv") as reply:
        lines = reply.iter_lines()
        next(lines), next(lines)
        yield "results.csv, its first row", 1000 * (perf_counter() - began), "ms"
        assert 1 + sum(1 for _ in lines) == SESSIONS
    yield "results.csv, all of it", perf_counter() - began, "s"


def rescore(server, client):
    def rescoring():
        with server.client() as operator:
            return milliseconds(operator.post, "/v1/rescore", json={"limit": RESCORED})

    waits = []
    with ThreadPoolExecutor(1) as threads:
        under_way = threads.submit(rescoring)
        while not under_way.done():
            session = accepted(client.post("/v1/sessions", json={"examinee": "taker"}), 201)
            while session["item"] and not under_way.done():
                began, answer = (
                    perf_counter(),
                    {"item": session["item"], "response": len(waits) % 2},
                )
                session = accepted(
                    client.post(f"/v1/sessions/{session['id']}/answers", json=answer)
                )
                waits.append(1000 * (perf_counter() - began))
    yield (
        "a rescore, beside a taker who never pauses",
        1000 * RESCORED / under_way.result(),
        "sessions/s",
    )
    yield "that taker's answers, median", median(waits), "ms"
    yield "that taker's answers, 99th percentile", np.percentile(waits, 99), "ms"
