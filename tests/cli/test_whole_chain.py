"""From real students' choices to the decisions that people see, through the command line.

SAT12 is split into two years that share eight items, each with a key of its own. The first is
calibrated, the second linked to it, and the result served. Every expected value is worked out here,
from the published files, with NumPy and SciPy alone.
"""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logsumexp, softmax

from tests.service.servers import Server
from tests.service.support import accepted
from tests.support import status_of

ITEMS = [f"Item.{number}" for number in range(1, 33)]
YEARS = {"first": (slice(0, 300), slice(0, 20)), "second": (slice(300, 600), slice(12, 32))}
OMITTED, LENGTH, PASS_MARK = 8, 12, 47
NODES = np.linspace(-7, 7, 57)
LOG_WEIGHTS = -(NODES**2) / 2 - logsumexp(-(NODES**2) / 2)

RULES = f"""
[stop]
min_items = {LENGTH}
max_items = {LENGTH}
cuts = [{PASS_MARK}]
cuts_on = "score"
labels = ["fail", "pass"]

[report]
scale = "t"

[delivery]
allow_skip = true
show_result = true
"""


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def write(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def log_posterior(marks, slopes, intercepts, mean, sd):
    """(people, nodes), not normalised. `marks` is 1, 0, or NaN where there is no answer."""
    z = np.outer(slopes, mean + sd * NODES) + intercepts[:, None]
    return (marks == 1) @ log_expit(z) + (marks == 0) @ log_expit(-z) + LOG_WEIGHTS


def fit(marks, anchors):
    """Marginal maximum likelihood. With anchors, which come first, the population is free."""
    free = marks.shape[1] - anchors.shape[1]
    # The manual's prior for an item that under ten people get wrong, as in the first year's 11th.
    lopsided = (marks == 0).sum(axis=0) < 10

    def model(x):
        slopes, intercepts = np.hstack([anchors, x[2:].reshape(2, free)])
        return slopes, intercepts, *(x[:2] if anchors.size else (0, 1))

    def cost(x):
        slopes, intercepts, *_ = model(x)
        penalty = lopsided @ (((slopes - 1) / 2) ** 2 + (intercepts / 4) ** 2) / 2
        return (penalty - logsumexp(log_posterior(marks, *model(x)), axis=1).sum()) / len(marks)

    return model(minimize(cost, np.repeat([0, 1, 1, 0], [1, 1, free, free]), tol=1e-6).x)


class Truth:
    """The linked bank and its population, and the scores that follow from them."""

    def __init__(self, choices, key):
        self.marks = np.where(choices == OMITTED, np.nan, choices == key)
        first = np.array(fit(self.marks[YEARS["first"]], np.empty((2, 0)))[:2])
        *second, self.mean, self.sd = fit(self.marks[YEARS["second"]], first[:, 12:])
        self.slopes, self.intercepts = np.hstack([first[:, :12], second])

    def score(self, marks):
        """The posterior mean and SD."""
        model = self.slopes, self.intercepts, self.mean, self.sd
        weights, theta = softmax(log_posterior(marks, *model)), self.mean + self.sd * NODES
        estimate = weights @ theta
        return estimate, np.sqrt(weights @ (theta - estimate) ** 2)

    def adaptive_test(self, right):
        """The marks of someone who is given the most informative item each time."""
        marks = np.full(len(ITEMS), np.nan)
        for _ in range(LENGTH):
            chance = expit(self.slopes * self.score(marks)[0] + self.intercepts)
            item = (self.slopes**2 * chance * (1 - chance) * np.isnan(marks)).argmax()
            marks[item] = right[item]
        return marks

    def check(self, row, marks):
        theta, se = self.score(marks)
        score = 50 + 10 * theta
        assert row["status"] == "ok"
        assert [float(row["theta"]), float(row["se"])] == pytest.approx([theta, se], abs=0.003)
        assert float(row["score"]) == pytest.approx(score, abs=0.03)
        return "pass" if score > PASS_MARK else "fail"


def calibrate(year, choices, key, *options):
    people, items = YEARS[year]
    ids, numbers = ITEMS[items], range(1, 6)
    write(year_file(year, "answers"), ids, choices[people, items])
    write(year_file(year, "key"), ["id", "key"], zip(ids, key[items], strict=True))
    wording = ([item, f"What is {item}?", *(f"Answer {n}" for n in numbers)] for item in ids)
    write(year_file(year, "items"), ["id", "text", *(f"option{n}" for n in numbers)], wording)
    files = ["--key", year_file(year, "key"), "--items", year_file(year, "items")]
    arguments = [year_file(year, "answers"), *files, "--missing", OMITTED, *options]
    assert (
        status_of("calibrate", *arguments, "--priors", "needed", "--out", year, "--no-report") == 0
    )


def year_file(year, kind):
    return Path(f"{year}_{kind}.csv")


def sit_on_page(server, token, choices, questions=LENGTH):
    """Returns what the page shows last."""
    with server.client(token) as page:
        shown = accepted(page.post("/v1/taker/start"))
        for number in range(1, questions + 1):
            choice = int(choices[ITEMS.index(shown["question"]["text"][len("What is ") : -1])])
            answer = {"number": number, "option": None if choice == OMITTED else choice}
            shown = accepted(page.post("/v1/taker/answers", json=answer))
    return shown


def test_sat12_from_two_years_of_choices_to_decisions(real, tmp_path, monkeypatch):
    students = rows_of((real / "sat12_choices.csv").read_text())
    choices = np.array([[int(row[item]) for item in ITEMS] for row in students])
    key = np.array([int(row["key"]) for row in rows_of((real / "sat12_key.csv").read_text())])
    truth = Truth(choices, key)
    monkeypatch.chdir(tmp_path)

    calibrate("first", choices, key)
    calibrate("second", choices, key, "--anchors", "first/design.toml")
    bank = {row["id"]: row for row in rows_of(Path("second/bank.csv").read_text())}
    found = [[float(bank[item][name]) for item in ITEMS] for name in ("a", "intercept")]
    np.testing.assert_allclose(found, [truth.slopes, truth.intercepts], atol=0.005)
    design = tmp_path / "second" / "design.toml"
    design.write_text(design.read_text() + RULES)

    sitters = {
        "well": key,
        "badly": key % 5 + 1,
        "skips": np.full(len(ITEMS), OMITTED),
        **{students[row]["id"]: choices[row] for row in (1, 2, 3, 4)},
    }
    others = ["leaves", "looks", "absent"]
    with Server.ogive(design) as server, server.client() as operator:
        made = accepted(operator.post("/v1/links", json={"examinees": [*sitters, *others]}), 201)
        links = {link["examinee"]: link for link in made}
        seen = {name: sit_on_page(server, links[name]["token"], sitters[name]) for name in sitters}
        sit_on_page(server, links["leaves"]["token"], key, questions=1)
        sit_on_page(server, links["looks"]["token"], key, questions=0)
        for name in others:
            accepted(operator.post(f"/v1/sessions/{links[name]['id']}/end"))

        # A platform sends the same student's choices, as the files recorded them.
        session = accepted(operator.post("/v1/sessions", json={"examinee": "platform"}), 201)
        while item := session["item"]:
            answer = {"item": item, "response": int(choices[2, ITEMS.index(item)])}
            session = accepted(operator.post(f"/v1/sessions/{session['id']}/answers", json=answer))
        sitters["platform"] = choices[2]

        results = {r["examinee"]: r for r in rows_of(operator.get("/v1/exports/results.csv").text)}
        Path("log.csv").write_text(operator.get("/v1/exports/responses.csv").text)

    assert status_of("score", design, "log.csv", "--out", "again.csv") == 0
    again = {row["id"]: row for row in rows_of(Path("again.csv").read_text())}
    for name, chosen in sitters.items():
        for row in (results[name], again[results[name]["id"]]):
            assert row["decision"] == truth.check(row, truth.adaptive_test(chosen == key)), name
    for name, page in seen.items():
        assert page["result"]["decision"] == results[name]["decision"]
    decisions = [results[name]["decision"] for name in ("well", "badly", "skips", *others)]
    assert decisions == ["pass", "fail", "fail", "", "", ""]
    assert results["leaves"]["no_decision"] == "too_few_answers"
    for name in ("looks", "absent"):
        blank = {results[name][column] for column in ("theta", "se", "score")}
        assert (results[name]["status"], blank) == ("no_answers", {""})

    # The whole paper test: the first year's key must still mark the items that only it knew.
    assert status_of("score", design, real / "sat12_choices.csv", "--out", "paper.csv") == 0
    for row, marks in zip(rows_of(Path("paper.csv").read_text()), truth.marks, strict=True):
        decision = truth.check(row, marks)
        if abs(float(row["score"]) - PASS_MARK) > 0.03:
            assert row["decision"] == decision, row
