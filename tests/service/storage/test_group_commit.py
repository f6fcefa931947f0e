"""Writes that arrive during a commit share the next one."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier, Event

import pytest
import sqlalchemy as sa

from ogive.service.sessions.transitions import Transition
from ogive.service.storage.database import Database
from ogive.service.storage.group_commit import GroupCommit
from ogive.service.storage.schema import sessions as stored
from ogive.service.storage.store import Change
from tests.service.support import on_both_databases, three_items


def writing(write):
    return (yield write)


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (None, [False, True, False, True]),
        (OSError, [OSError] * 4),
        (ValueError, [False, True, ValueError, True]),
    ],
)
def test_each_writer_gets_its_own_outcome_and_only_after_the_commit(error, expected):
    batches, release = [], Event()

    def commit(writes):
        batches.append(sorted(writes))
        assert release.wait(60)
        if error and 3 in writes:
            raise error
        return [write % 2 == 0 for write in writes]

    group = GroupCommit(commit, (OSError,))
    with ThreadPoolExecutor(5) as threads:
        first = threads.submit(group.run, writing(0))
        while not batches:
            time.sleep(0.001)
        rest = [threads.submit(group.run, writing(write)) for write in range(1, 5)]
        while len(group._writes) < 4:
            time.sleep(0.001)
        assert not any(writer.done() for writer in (first, *rest))
        release.set()
    assert batches[:2] == [[0], [1, 2, 3, 4]]
    outcomes = [
        type(writer.exception()) if writer.exception() else writer.result() for writer in rest
    ]
    assert outcomes == expected
    assert first.result() is group.run(writing(6)) is True


def test_an_outage_fails_all_who_waited_for_it_without_another_wait():
    batches, begun, release = [], Event(), Event()

    def commit(writes):
        batches.append(writes)
        begun.set()
        assert release.wait(60)
        if writes != ["later"]:
            raise OSError
        return [True]

    group = GroupCommit(commit, (OSError,))
    first = group.submit(writing("first"))
    assert begun.wait(60)
    waiting = [group.submit(writing(write)) for write in range(100)]
    release.set()
    assert {type(job.exception(60)) for job in (first, *waiting)} == {OSError}
    assert group.run(writing("later"))
    assert batches == [["first"], ["later"]]


def test_slow_jobs_get_a_thread_each_and_the_rest_are_committed_meanwhile():
    group, all_begun = GroupCommit(lambda writes: [True] * len(writes), ()), Barrier(4, timeout=60)

    def slow():
        all_begun.wait()
        return (yield "slow")

    slow_ones = [group.submit(slow()) for _ in range(3)]
    quick_ones = [group.submit(writing(write)) for write in range(100)]
    assert all(job.result(60) for job in quick_ones)
    assert not any(job.done() for job in slow_ones)
    all_begun.wait()
    assert all(job.result(60) for job in slow_ones)


def test_a_job_may_try_again_or_fail_and_is_finished_though_its_caller_has_left():
    stored, release = [], Event()

    def commit(writes):
        assert release.wait(60)
        stored.extend(write for write in writes if write >= 3)
        return [write >= 3 for write in writes]

    def persistent():
        write = 0
        while not (yield write):
            write += 1
        return write

    def failing():
        yield 0
        raise KeyError

    group = GroupCommit(commit, ())
    jobs = group.submit(failing()), group.submit(persistent())
    assert not jobs[1].cancel()
    release.set()
    assert (type(jobs[0].exception(60)), jobs[1].result(60), stored) == (KeyError, 3, [3])


@on_both_databases
def test_a_stale_change_does_not_take_its_batch_with_it(serve):
    service = serve(three_items())
    manager, changes = service.manager, []
    sessions = [service.answer(service.create(), 1) for _ in range(3)]
    for before in (manager.read(session["id"]) for session in sessions):
        ending = Transition(manager.catalog[before.version], before, manager.clock, manager.store)
        ending.end("ended")
        changes.append(Change(before, ending.record.replace(revision=before.revision + 1)))
    service.answer(sessions[1], 1)
    commits = []
    sa.event.listen(manager.database.engine, "commit", commits.append)
    assert manager.store.save_each([*changes, changes[0]]) == [True, False, True, False]
    assert len(commits) == 1
    assert service.exposure() == (2, {"q1": 2, "q2": 2})


@pytest.mark.parametrize("address", ["postgresql"], indirect=True)
def test_changes_of_several_kinds_lock_their_sessions_in_order_of_id(serve, address):
    service = serve(three_items())
    store, ids = service.manager.store, sorted(service.create()["id"] for _ in range(3))
    kinds = [{"draft": "1"}, {"extra_time_percent": 25}, {"draft": "1"}]
    records = map(service.manager.read, ids)
    changes = [Change(old, old.replace(**new)) for old, new in zip(records, kinds, strict=True)]
    lock = sa.select(stored).where(stored.c.id == sa.bindparam("id")).with_for_update(nowait=True)
    waits = sa.text(
        "SELECT 1 FROM pg_stat_activity"
        " WHERE datname = current_database() AND wait_event_type = 'Lock'"
    )
    with ThreadPoolExecutor(1) as thread, closing(Database(address)) as other:
        with other.transaction() as connection:
            connection.execute(lock, {"id": ids[1]})
            saving = thread.submit(store.save_each, changes)
            while not (saving.done() or other.rows(waits)):
                time.sleep(0.001)
            connection.execute(lock, {"id": ids[2]})  # Were it held, this would be a deadlock.
        assert saving.result() == [True] * 3
