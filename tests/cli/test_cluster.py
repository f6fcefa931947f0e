"""Other processes must give exactly what one thread gives."""

import os
import pickle
import signal
import socket
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import pytest
from distributed import Client, LocalCluster

import ogive
from ogive.simulation.serialization import PackedDesign
from ogive.simulation.study import Study
from tests.studies import summary_in


@pytest.fixture(scope="module")
def client(design):
    ogive.simulate(design, 10)  # The workers then find the kernels compiled.
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    http = {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback, **http) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def on_one_thread(design, examinees):
    with ThreadPoolExecutor(1) as thread:
        return ogive.simulate(design, examinees, seed=1, executor=thread, workers=1)


def assert_same(found, expected):
    assert found.to_frame().equals(expected.to_frame())
    assert found.summary().to_dict() == expected.summary().to_dict()


def test_commands_run_on_a_scheduler(client, project, command):
    line = "compare design.toml --vary exposure.max_rate=1,0.3 -n 100 --no-report --out"
    command(line, "here")
    done = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
    command(line, "there", "--scheduler", client.scheduler.address)
    assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > done
    here, there = (project / "here", project / "there")
    assert (here / "examinees.csv").read_bytes() == (there / "examinees.csv").read_bytes()
    assert summary_in(here)["designs"] == summary_in(there)["designs"]


def test_a_rule_that_no_worker_can_import_travels_with_the_design(client, design):
    class Impatient(ogive.StoppingRule):
        def met(self, cohort):
            return cohort.theta[:, 0] > 0.5

    own = design.replace(stop={"max_items": 9, "rules": [Impatient()]})
    found = ogive.simulate(own, 3000, seed=1, executor=client.get_executor())
    assert_same(found, on_one_thread(own, 3000))


def test_a_worker_killed_midway_changes_nothing(client, design):
    examinees, pids = 120_000, client.run(os.getpid)
    blocks = ogive.simulate_blocks(
        design, examinees, seed=1, executor=client.get_executor(), workers=2
    )
    found = [next(blocks) for _ in range(3)]
    os.kill(victim := min(pids.values()), signal.SIGKILL)
    found += blocks
    assert len(found) > 3 + 8, "some blocks must have been sent out after the death"
    assert_same(Study.join(found), on_one_thread(design, examinees))
    client.wait_for_workers(2)
    assert victim not in client.run(os.getpid, on_error="ignore").values()


def test_a_process_pool_gives_the_same(design):
    expected = on_one_thread(design, 5000)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert_same(ogive.simulate(design, 5000, seed=1, executor=pool), expected)


def test_a_process_unpacks_a_design_once(design):
    sent = pickle.dumps(PackedDesign(design))
    first, second = pickle.loads(sent).design, pickle.loads(sent).design
    assert first is second is not design
    assert first.fingerprint == design.fingerprint


def test_a_scheduler_that_does_not_answer_is_named(project, command, monkeypatch):
    monkeypatch.setattr("ogive.cli.cluster._TIMEOUT", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        _, err = command("simulate design.toml --out study --scheduler", address, status=2)
    assert f"--scheduler {address}: no Dask scheduler answers" in err
    assert not (project / "study").exists()
