"""Exposure caps, with counts that are shared through the database."""

import math
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import ogive
from ogive.service.auth.operations import Operation
from ogive.service.programme.enrolment import Enrollee, enrol
from ogive.service.sessions.answering import take_response
from ogive.service.sessions.transitions import Transition
from tests.service.support import accepted, adaptive, on_both_databases, pairs_of, three_items


def counts_of(service):
    [design] = accepted(service.get("/v1/designs"))
    counts = accepted(service.get(f"/v1/versions/{design['version']}/exposure"))
    return counts["tests"], {row["item"]: row["count"] for row in counts["items"]}


@on_both_databases
def test_the_cap_holds_with_every_session_open_at_once_on_two_workers(serve):
    design, people = adaptive(select={}, exposure={"max_rate": 0.2}), 50
    services = [serve(design), serve(design)]
    workers = [service.manager for service in services]

    def begin(number):
        operation = Operation(workers[0].database, "operator", services[0].now)
        [(record, _)] = enrol(workers[0], None, [Enrollee(str(number), seed=number)], operation)
        return workers[number % 2].change(("id", record.id), Transition.choose_first_item)

    def step(record):
        draws = random.Random(record.seed * 100 + len(record.log))
        worker = draws.choice(workers)
        job = take_response(worker, record.id, record.item, draws.randrange(2))
        return worker.store.commits.submit(job).result()

    with ThreadPoolExecutor(8) as threads:
        records = list(threads.map(begin, range(people)))
        for _ in range(6):
            records = list(threads.map(step, records))
    given = Counter(entry.item for record in records for entry in record.log)
    assert max(given.values()) == math.ceil(0.2 * people)
    assert counts_of(services[1]) == (people, given)


def test_one_at_a_time_it_gives_the_librarys_tests_and_counts(serve):
    design = adaptive(exposure={"max_rate": 0.3, "bands": [0]})
    service, counts = serve(design), design.exposure_counts()
    for seed in range(12):
        own = design.run(lambda item, response=seed % 2: response, seed, exposure=counts)
        own.count_in(counts)
        served = service.answer(service.create(seed=seed), *[seed % 2] * 6)
        assert pairs_of(served) == [answer[:2] for answer in own.answers]
    nobody = service.manager.read(served["id"]).replace(is_counted=False)
    stored = service.manager.store.exposure.read("test").of_others(design, nobody)
    np.testing.assert_array_equal(stored.given, counts.given)
    np.testing.assert_array_equal(stored.examinees, [6, 6])


def test_an_unused_link_is_not_counted_and_an_unanswered_item_is(serve):
    service = serve(three_items())
    service.do(service.taker().link, "end")
    session = service.answer(service.create(), 1)
    for _ in range(2):
        service.do(session, "end")
    assert counts_of(service) == (1, {"q1": 1, "q2": 1})


@on_both_databases
def test_counts_belong_to_the_name_and_outlast_an_edit_of_the_bank(serve):
    full = adaptive(12, select={}, stop={"max_items": 2})
    before = serve(test=full, twin=full)
    for _ in range(4):
        done = before.answer(before.create(design="test"), 1, 1)
    first, second = (item for item, _ in pairs_of(done))
    assert before.exposure("twin") == (0, {})
    kept = [item for item in reversed(full.bank.ids) if item != second]
    wider = adaptive(13).bank.select(["i012", *kept])
    after = serve(
        ogive.Design(wider, stop={"max_items": 2}, exposure={"max_rate": 0.5, "bands": [0]})
    )
    report = accepted(after.get("/v1/designs/test/exposure"))
    marks = {
        row["item"]: (row["count"], row["over_cap"], row["in_bank"]) for row in report["items"]
    }
    assert marks == {first: (4, True, True), second: (4, True, False)}
    assert counts_of(after) == (4, {first: 4, second: 4})
    for _ in range(3):
        assert first not in dict(pairs_of(after.answer(after.create(), 1, 0)))
    before.answer(before.create(design="test"), 1, 1)  # A server that has not been restarted.
    assert (after.exposure()[0], sum(after.exposure()[1].values())) == (8, 16)
