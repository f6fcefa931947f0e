"""Deleting a session, and erasing an examinee."""

from collections import Counter
from pathlib import Path

import pytest

from tests.service.support import accepted, on_both_databases, quiz, refusal


@on_both_databases
@pytest.mark.parametrize("exposure", [{}, {"max_rate": 0.6, "bands": [0]}])
def test_erasure_leaves_the_counts_of_those_who_remain(serve, address, exposure):
    before = serve(quiz())
    before.taker({"examinee": "Forget/Me", "attributes": {"email": "secret@x.org"}}).take(
        1, 2, 1, 2
    )
    service = serve(quiz(exposure=exposure, report={"scale": "t"}))
    accepted(service.post("/v1/rescore", json={}))
    running, _, kept, deleted = map(service.taker, ("Forget/Me", "Forget/Me", "kept", "deleted"))
    running.take(1)
    for taker in (kept, deleted):
        taker.take(1, 1, 2, 2)
    elsewhere = serve(other=quiz())
    elsewhere.create("Forget/Me")
    report = accepted(service.get("/v1/examinees", params={"name": "Forget/Me"}))
    assert [one["design"] for one in report["sessions"]] == ["test"] * 3 + ["other"]

    assert accepted(elsewhere.delete("/v1/examinees?name=Forget/Me")) == {"sessions": 4}
    path = f"/v1/sessions/{deleted.link['id']}"
    assert [service.delete(path).status_code for _ in range(2)] == [204, 404]
    refusal(running.submit(2, 1), 401)
    assert [one["examinee"] for one in service.listed()] == ["kept"]
    answers = service.read(kept.link)["answers"]
    assert service.exposure() == (1, Counter(answer["item"] for answer in answers))
    assert service.export("rescores") == "id,examinee\n"
    for file in Path(address).parent.glob("scratch.db*"):
        assert not any(text in file.read_bytes().lower() for text in (b"forget", b"secret@"))
