"""Answers per second over loopback, beside a bare route on the same stack that commits one row.

Set OGIVE_TEST_POSTGRES to the URL of a server on which databases may be made, to time that too.
"""

import asyncio
import json
import random
import sys
from collections import deque
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import sqlalchemy as sa
import uvicorn
from fastapi import FastAPI, Response
from pydantic import BaseModel

from ogive.service.http.messages import reply
from ogive.service.server import UVICORN
from ogive.service.storage.database import Database
from tests.service.servers import KEY, POSTGRES, Server, scratch_database

SESSIONS, LENGTH, IN_FLIGHT = 500, 30, 16
ROUNDS = 6  # The two servers take turns, so that other load on the machine falls on both.
TARGET, TARGET_UNDER_A_CAP = 0.5, 0.4
WORKLOADS = {
    "one trait": ("one_trait_3pl.csv", ""),
    "three traits": ("three_traits.csv", ""),
    "one trait, exposure cap": ("one_trait_3pl.csv", "[exposure]\nmax_rate = 0.2\n"),
}


def run() -> list[tuple[str, float, float, str, float]]:
    kinds = ["SQLite", "PostgreSQL"] if POSTGRES else ["SQLite"]
    return [compare(kind, workload) for kind in kinds for workload in WORKLOADS]


def compare(kind, workload):
    bank, tables = WORKLOADS[workload]
    bank = json.dumps(str(Path(__file__).with_name("workloads") / bank))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        design = folder / "design.toml"
        design.write_text(f"[bank]\nfile = {bank}\n[stop]\nmax_items = {LENGTH}\n{tables}")
        database = stack.enter_context(scratch_database(kind.lower(), folder))
        ours = stack.enter_context(Server.ogive(design, "--database", database))
        bare = stack.enter_context(Server("-m", "benchmarks.service", database))
        loads = asyncio.run(asyncio.wait_for(take_turns(ours.port, bare.port), 600))
    p50, p99 = np.percentile(loads[0].waits, [50, 99]) * 1000
    name = f"service, {kind}, {workload} (p50 {p50:.1f} ms, p99 {p99:.1f} ms)"
    return name, loads[0].rate, loads[1].rate, "answers/s", TARGET_UNDER_A_CAP if tables else TARGET


async def take_turns(*ports):
    loads = [await Load().open(port) for port in ports]
    for _ in range(ROUNDS):
        for load in loads:
            await load.answer(SESSIONS * LENGTH // ROUNDS)
    for load in loads:
        for _, writer in load.connections:
            writer.close()
    return loads


class Load:
    """Open sessions that answer in rotation, over a few connections that are never idle."""

    async def open(self, port):
        self.waits, self.seconds, self.draws = [], 0.0, random.Random(1)
        self.connections = [
            await asyncio.open_connection("127.0.0.1", port) for _ in range(IN_FLIGHT)
        ]
        people = ({"examinee": str(number), "seed": number} for number in range(SESSIONS))
        self.queue = deque([await post(self.connections[0], "", person) for person in people])
        return self

    @property
    def rate(self):
        return len(self.waits) / self.seconds

    async def answer(self, count):
        turns, began = iter(range(count)), perf_counter()

        async def keep_answering(connection):
            for _ in turns:
                while not self.queue:
                    await asyncio.sleep(0.001)
                session, sent = self.queue.popleft(), perf_counter()
                answer = {"item": session["item"], "response": self.draws.randrange(2)}
                session = await post(connection, f"/{session['id']}/answers", answer)
                self.waits.append(perf_counter() - sent)
                if session["item"]:
                    self.queue.append(session)

        await asyncio.gather(*map(keep_answering, self.connections))
        self.seconds += perf_counter() - began


async def post(connection, path, content):
    """HTTP by hand, as a client library would cost more than the server that it is timing."""
    (reader, writer), body = connection, json.dumps(content)
    writer.write(
        f"POST /v1/sessions{path} HTTP/1.1\r\nhost: 127.0.0.1\r\nauthorization: Bearer {KEY}\r\n"
        f"content-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode()
    )
    head = await reader.readuntil(b"\r\n\r\n")
    reply = await reader.readexactly(int(head.split(b"content-length: ")[1].split()[0]))
    assert head.startswith(b"HTTP/1.1 2"), reply
    return json.loads(reply)


def bare_app(address):
    class Answer(BaseModel):
        item: str
        response: int

    app, database = FastAPI(), Database(address)
    columns = [sa.Column(name, sa.Text) for name in ("session", "item", "response")]
    table = sa.Table("bare", sa.MetaData(), *columns)
    table.create(database.engine)
    insert = sa.insert(table)

    @app.post("/v1/sessions/{id}/answers")
    def answer(id: str, body: Answer) -> Response:
        database.write(insert, {"session": id, "item": body.item, "response": str(body.response)})
        return reply({"id": id, "item": "next"})

    @app.post("/v1/sessions")
    @app.get("/health")
    def begin() -> dict[str, str]:
        return {"id": "one", "item": "first"}

    return app


if __name__ == "__main__":
    address, _, port = sys.argv[1:]
    uvicorn.run(bare_app(address), port=int(port), **UVICORN)
