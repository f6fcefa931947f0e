"""The same answers give the same items, by any route."""

import json
import pickle
import tomllib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tomli_w

import ogive
from ogive.assembly import blueprint as model
from ogive.assembly.solver import highs
from ogive.engine import examinees
from tests.assembly import made_up

PEOPLE = 16


def tied(bank):
    """Only four kinds of item, so that many tests are equally good."""
    kinds = np.arange(len(bank)) * 7 % 4
    options = {"ids": bank.ids, "attributes": bank.attributes}
    return ogive.Bank(bank.slopes[kinds], bank.intercepts[kinds], **options)


DESIGNS = {
    "ties": lambda: made_up.plain_design(tied(made_up.bank())),
    "passages with ties": lambda: made_up.passage_design(tied(made_up.passage_bank())),
    "variable length": lambda: made_up.plain_design(
        content={"constraints": made_up.PLAIN[1:]}, stop={"se": 0.5}, select={"randomesque": 2}
    ),
}
pytestmark = pytest.mark.parametrize("make", DESIGNS.values(), ids=DESIGNS)


def test_threads_blocks_and_shared_solves_make_no_difference(make, monkeypatch):
    design = make()
    expected = ogive.simulate(design, PEOPLE, seed=1).items
    monkeypatch.setattr(examinees, "_LARGEST_BLOCK", 3)
    monkeypatch.setattr(model, "KEPT_SOLVES", 0)
    with ThreadPoolExecutor(4) as threads:
        study = ogive.simulate(pickle.loads(pickle.dumps(design)), PEOPLE, seed=1, executor=threads)
    assert np.array_equal(study.items, expected)


def test_a_solver_keeps_nothing_from_earlier_solves(make, monkeypatch):
    expected = ogive.simulate(make(), PEOPLE, seed=2).items
    load = highs.Highs.load

    def load_afresh(solver, program, objective, whole=False):
        if not whole:
            vars(highs._own).clear()
            vars(solver).update(vars(highs.linear_solver()))
        load(solver, program, objective, whole)

    monkeypatch.setattr(highs.Highs, "load", load_afresh)
    assert np.array_equal(ogive.simulate(make(), PEOPLE, seed=2).items, expected)


def test_sessions_follow_a_replay_across_saving_and_without_memory(make, monkeypatch):
    monkeypatch.setattr(model, "KEPT_SOLVES", 0)
    design, answers = make(), np.random.default_rng(3).integers(2, size=(3, 60))
    study = ogive.simulate(design, responses=answers, seed=3)
    for person, test in enumerate(study.items):
        session = design.start(3, examinee=person)
        for item in test[test >= 0]:
            rebuilt = ogive.Session.from_answers(design, session.answers, 3, examinee=person)
            session = ogive.Session.from_json(design, session.to_json())
            assert session.item == rebuilt.item == design.bank.ids[item]
            assert session.item in session.merits()
            session = session.answer(session.item, answers[person, item])
        assert session.stop_reason == study.stop_reason[person]


def test_settings_describe_the_whole_design(make):
    design = make()
    for settings in (
        json.loads(json.dumps(design.settings())),
        tomllib.loads(tomli_w.dumps(design.settings())),
    ):
        assert ogive.Design(design.bank, **settings).fingerprint == design.fingerprint
