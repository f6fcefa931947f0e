"""Small designs, and the service run in this process under a clock that tests move."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient

import ogive
from ogive.service.auth.keys import hashed
from ogive.service.http.app import build_app
from ogive.service.sessions.manager import SessionManager
from ogive.service.storage.catalog import Catalog
from ogive.service.storage.database import Database
from tests.service.servers import KEY

EXAMPLE = Path(ogive.__file__).with_name("example") / "design.toml"
QUIZ = EXAMPLE.parent / "questions" / "design.toml"

on_both_databases = pytest.mark.parametrize("address", ["sqlite", "postgresql"], indirect=True)


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def three_items(third_b=1.0, keys=(1, 1, 1), options=("yes", "no"), **tables):
    """a = 1 and b = -1, 0, 1, in that order. Answered 1, 1, 0 they give 0.315 (0.796)."""
    attributes = {"text": ["First?", "Second?", "Third?"], "key": keys}
    attributes |= {f"option{number}": [text] * 3 for number, text in enumerate(options, 1)}
    bank = ogive.Bank([1, 1, 1], [1, 0, -third_b], ids=["q1", "q2", "q3"], attributes=attributes)
    usual = {"select": {"opening": ["q1", "q2", "q3"]}, "stop": {"max_items": 3}}
    return ogive.Design(bank, **usual | tables)


def exam(*keys, **more):
    """The pass mark is between two right answers (0.315) and one (-0.315)."""
    stop = {"cuts": [0], "labels": ["fail", "pass"], "min_items": 3, "max_items": 3}
    tables = {"report": {"scale": "t"}, "delivery": {"show_result": True}}
    return three_items(keys=keys, stop=stop, **tables, **more)


def likert(**tables):
    """One graded item with codes from 1 to 5. A 5 gives 1.202 (0.776)."""
    words = ["Never", "Rarely", "Sometimes", "Often", "Always"]
    attributes = {f"option{number}": [word] for number, word in enumerate(words, 1)}
    attributes["text"] = ["I sleep well."]
    bank = ogive.Bank([2], [[3, 1, -1, -3]], ids=["g"], models="graded", attributes=attributes)
    return ogive.Design(bank, **{"responses": {"lowest": 1}} | tables)


def adaptive(items=60, **tables):
    rng = np.random.default_rng(1)
    ids = [f"i{number:03}" for number in range(items)]
    attributes = {"area": ["ab"[number % 2] for number in range(items)]}
    bank = ogive.Bank(
        rng.uniform(0.8, 2, items), rng.normal(size=items), ids=ids, attributes=attributes
    )
    return ogive.Design(bank, **{"select": {"randomesque": 3}, "stop": {"max_items": 6}} | tables)


def quiz(items=12, **tables):
    """Keyed questions, whose first option is right."""
    texts = {"text": [f"Question {at}?" for at in range(items)], "key": [1] * items}
    attributes = adaptive(items).bank.attributes | texts
    attributes |= {"option1": ["yes"] * items, "option2": ["no"] * items}
    bank = adaptive(items).bank.with_attributes(attributes)
    return ogive.Design(bank, **{"stop": {"max_items": 4}} | tables)


def panel(delivery=None, stop=None, **multistage):
    """Two keyed questions, and then two easy or two hard ones. The first option is right."""
    ids = ["r1", "r2", "e1", "e2", "h1", "h2"]
    columns = {"id": ids, "b": [0, 0, -1, -1, 1, 1], "module": ["1", "1", "2E", "2E", "2H", "2H"]}
    columns |= {"text": [f"{item}?" for item in ids], "option1": "yes", "option2": "no", "key": 1}
    return ogive.Design(
        ogive.read_bank(columns), multistage=multistage, delivery=delivery, stop=stop
    )


def written(design, folder):
    ogive.write_bank(design.bank, folder / "bank.csv")
    ogive.write_design(design, folder / "design.toml")
    return folder / "design.toml"


class Service(TestClient):
    """A client that holds the key. A second one on the same database is a restart, or a worker."""

    def __init__(self, address, designs, add_lti=None):
        self.now, database = 1_800_000_000.0, Database(address)
        database.migrate()
        self.manager = SessionManager(database, Catalog(database), lambda: self.now)
        for name, design in designs.items():
            self.manager.catalog.serve(name, design)
        app = build_app(self.manager, hashed(KEY), add_lti=add_lti)
        super().__init__(app, headers=bearer(KEY))

    def create(self, examinee="007", **more):
        return accepted(self.post("/v1/sessions", json={"examinee": examinee, **more}), 201)

    def read(self, session, part=""):
        return accepted(self.get(f"/v1/sessions/{session['id']}{part}"))

    def do(self, session, action):
        return accepted(self.post(f"/v1/sessions/{session['id']}/{action}"))

    def submit(self, session, response, **more):
        body = {"item": session["item"], "response": response, **more}
        return self.post(f"/v1/sessions/{session['id']}/answers", json=body)

    def answer(self, session, *responses):
        for response in responses:
            session = accepted(self.submit(session, response))
        return session

    def taker(self, examinee="007"):
        [link] = accepted(self.post("/v1/links", json={"examinees": [examinee]}), 201)
        return Taker(self, link)

    def listed(self, **filters):
        return accepted(self.get("/v1/sessions", params=filters))["sessions"]

    def exposure(self, name="test"):
        """The number of tests, and each item's count."""
        report = accepted(self.get(f"/v1/designs/{name}/exposure"))
        return report["tests"], {row["item"]: row["count"] for row in report["items"]}

    def set(self, **settings):
        return accepted(self.patch("/v1/designs/test/settings", json=settings))

    def export(self, table, **filters):
        response = self.get(f"/v1/exports/{table}.csv", params=filters)
        assert response.status_code == 200, response.text
        return response.text


class Taker:
    def __init__(self, service, link):
        self.service, self.link, self.headers = service, link, bearer(link["token"])

    def look(self):
        return accepted(self.service.get("/v1/taker", headers=self.headers))

    def start(self):
        return accepted(self.service.post("/v1/taker/start", headers=self.headers))

    def submit(self, number, option):
        body = {"number": number, "option": option}
        return self.service.post("/v1/taker/answers", json=body, headers=self.headers)

    def take(self, *options):
        self.start()
        return [accepted(self.submit(*pair)) for pair in enumerate(options, 1)][-1]


def accepted(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def refusal(response, status):
    return accepted(response, status)["detail"]


def score_of(reply):
    return [*reply["theta"], *reply["se"]]


def pairs_of(reply):
    return [(answer["item"], answer["response"]) for answer in reply["answers"]]


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))
