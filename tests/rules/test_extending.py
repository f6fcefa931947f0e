"""A new criterion or constraint takes one file and its registration, in a copy of the source."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import ogive

CRITERION = """
from ogive.rules.base import Criterion

class Easiest(Criterion):
    def merit(self, cohort):
        return cohort.bank.probabilities(cohort.theta)[:, :, 1]
"""

CONSTRAINT = """
import numpy as np
from ogive._core.settings import Settings
from ogive.rules.candidates import Subset
from ogive.rules.constraints.base import Constraint

class PairSettings(Settings):
    attribute: str | None = None

class Pairs(Constraint):
    "Items come in pairs of one area, and a test does not stop within a pair."

    table, settings = "pairs", PairSettings

    def __init__(self, area):
        self.area = area

    @classmethod
    def of(cls, settings, bank):
        if settings.attribute:
            return cls(np.unique(bank.attribute(settings.attribute), return_inverse=True)[1])

    def narrow(self, candidates):
        cohort = candidates.cohort
        if cohort.length % 2:
            last = self.area[cohort.items[:, cohort.length - 1]]
            same = np.eye(self.area.max() + 1, dtype=bool)
            candidates.require(Subset.of(same, rows=last, groups=self.area))

    def review_stop(self, cohort, reasons):
        reasons.postpone(cohort.given % 2 == 1)
"""

USE = """
import inspect, numpy as np, ogive
bank = ogive.Bank(np.full(60, 1.5), np.linspace(-2, 2, 60), attributes={"area": list("abc") * 20})
easiest = ogive.Design(bank, select={"criterion": "easiest"}, stop={"max_items": 3})
assert [answer.item for answer in easiest.run(lambda _: 1).answers] == ["60", "59", "58"]

free = ogive.Design(bank, stop={"se": 0.45})
paired = free.replace(pairs={"attribute": "area"})
assert "pairs" in inspect.signature(ogive.Design).parameters
assert (ogive.simulate(free, 100).length % 2).any()
study = ogive.simulate(paired, 100)
for test, length in zip(study.items, study.length):
    assert length % 2 == 0 and (test[:length:2] % 3 == test[1:length:2] % 3).all()
session = paired.start(0)
for item, response in zip(study.items[0], study.responses[0, : study.length[0]]):
    session = ogive.Session.from_json(paired, session.answer(bank.ids[item], response).to_json())
assert session.stop_reason == "se"
"""


def register(file, imported, after, entry):
    text = file.read_text("utf-8")
    assert text.count(after) == 1
    file.write_text(f"{imported}\n" + text.replace(after, after + entry), "utf-8")


def test_each_takes_one_file_and_one_entry(tmp_path):
    rules = shutil.copytree(Path(ogive.__file__).parent, tmp_path / "ogive") / "rules"
    (rules / "selection" / "easiest.py").write_text(CRITERION)
    register(
        rules / "selection" / "settings.py",
        "from ogive.rules.selection.easiest import Easiest",
        "CRITERIA = {",
        '"easiest": _Entry(lambda c: Easiest()),',
    )
    (rules / "constraints" / "pairs.py").write_text(CONSTRAINT)
    register(
        rules / "constraints" / "registry.py",
        "from ogive.rules.constraints.pairs import Pairs",
        "    Opening,",
        "Pairs,",
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    subprocess.run([sys.executable, "-c", USE], env=environment, check=True)
