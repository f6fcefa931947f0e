"""Exposure caps, with counts that are shared through the database."""

import math
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np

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
        return take_response(draws.choice(workers), record.id, record.item, draws.randrange(2))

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
