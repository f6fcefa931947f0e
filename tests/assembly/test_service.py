"""A blueprint holds in a served test, across a restart."""

import numpy as np
import pytest

import ogive
from tests.assembly.published import READING, SCIENCE, Checker, design_file
from tests.service.servers import Server
from tests.service.support import accepted


def test_a_killed_server_goes_on_with_the_same_tests(real, tmp_path):
    files = {}
    for pool in (SCIENCE, READING):
        (tmp_path / pool).mkdir()
        files[pool] = design_file(real, pool, tmp_path / pool)
    answers = np.random.default_rng(1).integers(2, size=30).tolist()

    def answered(client, session, responses):
        for response in responses:
            body = {"item": session["item"], "response": response}
            session = accepted(client.post(f"/v1/sessions/{session['id']}/answers", json=body))
        return session

    served = [f"{pool}={file}" for pool, file in files.items()]
    with Server.ogive(*served, "--database", tmp_path / "tests.db") as server:
        sessions = {}
        with server.client() as client:
            for pool in files:
                created = client.post("/v1/sessions", json={"examinee": "007", "design": pool})
                sessions[pool] = answered(client, accepted(created, 201), answers[:13])
        server.kill()
        server.start()
        with server.client() as client:
            ended = {pool: answered(client, sessions[pool], answers[13:]) for pool in files}
    for pool, session in ended.items():
        items, codes = [answer["item"] for answer in session["answers"]], iter(answers)
        unbroken = ogive.read_design(files[pool]).run(lambda item, codes=codes: next(codes))
        assert session["stop_reason"] == "max_items"
        assert Checker(real, pool).broken(items) == []
        assert items == [answer.item for answer in unbroken.answers]
        assert session["theta"] == pytest.approx(unbroken.theta)
