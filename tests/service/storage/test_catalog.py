"""Stored versions of designs."""

import numpy as np
import sqlalchemy as sa

import ogive
from ogive.service.storage import schema
from tests.service.support import (
    likert,
    refusal,
    rows_of,
    three_items,
)


def test_a_stored_bank_that_was_altered_is_refused(serve):
    service = serve(three_items())
    session = service.create()
    altered = sa.func.replace(schema.banks.c.content, "First?", "Other?")
    service.manager.database.write(sa.update(schema.banks).values(content=altered), {})
    assert "was altered" in refusal(serve(likert()).submit(session, 1), 500)


class Never(ogive.StoppingRule):
    def met(self, cohort):
        return np.zeros(len(cohort), bool)


def test_results_outlive_the_class_of_a_rule(serve, monkeypatch):
    before = serve(three_items(stop={"max_items": 3, "seconds": 60, "rules": [Never()]}))
    done, halfway = before.answer(before.create(), 1, 1, 0), before.answer(before.create(), 1)
    monkeypatch.delitem(globals(), "Never")
    after = serve(three_items())
    after.now += 100
    assert after.read(done) == done
    assert [row["state"] for row in rows_of(after.export("results"))] == ["finished", "running"]
    assert "PYTHONPATH" in refusal(after.submit(halfway, 1), 500)
