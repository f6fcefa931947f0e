"""`ogive serve` as a real process: starting, being killed, and stopping."""

import random
import re
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event, Semaphore

import httpx2
import psutil
import pytest

import ogive
from ogive.cli import main
from tests.service.servers import Server
from tests.service.support import (
    accepted,
    adaptive,
    on_both_databases,
    pairs_of,
    score_of,
    three_items,
    written,
)


@on_both_databases
def test_no_acknowledged_answer_is_lost_to_sigkill(address, tmp_path):
    file = written(adaptive(stop={"max_items": 8}), tmp_path)
    design, progress, enough = ogive.read_design(file), Semaphore(0), Event()

    def take_tests(taker):
        """Resends until acknowledged, as a page does. Returns the final replies by seed."""
        draws, finals = random.Random(taker), {}

        def insist(method, path, **body):
            while not abandoned.is_set():
                try:
                    return client.request(method, f"/v1/sessions{path}", json=body or None)
                except httpx2.TransportError:
                    time.sleep(0.02)
            raise AssertionError("the server did not come back")

        with server.client() as client:
            while not enough.is_set():
                seed, sent = draws.randrange(10**9), []
                session = accepted(insist("POST", "", examinee=str(taker), seed=seed), 201)
                while session["item"]:
                    sent.append((session["item"], draws.randrange(2)))
                    answer = dict(zip(("item", "response"), sent[-1], strict=True))
                    session = accepted(insist("POST", f"/{session['id']}/answers", **answer))
                    assert pairs_of(session) == sent
                    progress.release()
                finals[seed] = session
        return finals

    pauses, abandoned = random.Random(0), Event()
    with Server.ogive(file, "--database", address) as server, ThreadPoolExecutor(6) as threads:
        takers = [threads.submit(take_tests, taker) for taker in range(6)]
        try:
            for _ in range(3):
                for _ in range(pauses.randrange(15, 60)):
                    assert progress.acquire(timeout=120), [t.result() for t in takers if t.done()]
                time.sleep(pauses.uniform(0, 0.02))
                server.kill()
                while progress.acquire(blocking=False):
                    pass
                server.start()
            enough.set()
            finals = {seed: reply for taker in takers for seed, reply in taker.result().items()}
        finally:
            abandoned.set()
        with server.client() as client:
            for seed, final in finals.items():
                assert accepted(client.get(f"/v1/sessions/{final['id']}")) == final
                own = design.run(dict(pairs_of(final)).get, seed)
                assert pairs_of(final) == [answer[:2] for answer in own.answers]
                assert score_of(final) == pytest.approx([*own.theta, *own.se], abs=1e-9)
            counts = accepted(client.get(f"/v1/versions/{design.fingerprint}/exposure"))
    assert counts["tests"] == len(finals) >= 6


def test_the_key_is_shown_once_and_the_printed_link_opens_the_test(tmp_path):
    with Server.ogive(written(three_items(), tmp_path), "--link", "demo", key=None) as server:
        key = re.search(r"Key: +(\w+)", server.output)[1]
        token = re.search(rf"{server.url}/take#(\w+)", server.output)[1]
        server.process.terminate()
        server.process.wait(60)
        server.start()
        with server.client(key) as operator, server.client(token) as taker:
            assert accepted(taker.post("/v1/taker/start"))["question"]["text"] == "First?"
            assert accepted(operator.get("/v1/designs"))[0]["name"] == "design"
        assert server.output.count(key) == 1
        assert "Traceback" not in server.output
    assert not any(key.encode() in file.read_bytes() for file in tmp_path.glob("ogive.db*"))


@pytest.mark.parametrize("address", ["postgresql"], indirect=True)
def test_workers_share_sessions_and_metrics(address, tmp_path):
    file = written(three_items(), tmp_path)
    with Server.ogive(f"maths={file}", "--database", address, "--workers", 2) as server:
        with server.client() as client:
            client.headers["Connection"] = "close"
            for _ in range(5):
                session = accepted(client.post("/v1/sessions", json={"examinee": "007"}), 201)
                for response in (1, 1, 0):
                    body = {"item": session["item"], "response": response}
                    session = accepted(
                        client.post(f"/v1/sessions/{session['id']}/answers", json=body)
                    )
                assert score_of(session) == pytest.approx([0.315, 0.796], abs=1e-3)
            metrics = client.get("/metrics").text
        assert 'ogive_sessions{design="maths",state="finished"} 5.0' in metrics
        assert 'ogive_request_seconds_count{route="POST /v1/sessions",status="201"} 5.0' in metrics
        password = re.search(r"//[^:/]*:([^@]+)@|$", address)[1]
        assert password is None or f":{password}@" not in server.output


@pytest.mark.parametrize(
    ("arguments", "key", "expected"),
    [
        (["--port", "{taken}"], None, "Choose another --port"),
        (["--database", "sqlite://"], None, "must be a file"),
        (["--database", "{file}"], None, "not a database"),
        (["--database", "postgresql://me:hush@127.0.0.1:{closed}/x"], None, "me:***@"),
        (["--link", "demo"], None, "no text column"),
        (["--public-url", "tests.example.org"], None, "https://HOST"),
        (["--public-url", "https://tests.example.org"], "short", "under 16 characters"),
        ([], "", "not empty"),
        (["{file}"], None, "NAME="),
    ],
)
def test_a_bad_start_gets_one_message(tmp_path, monkeypatch, capsys, arguments, key, expected):
    file = written(adaptive(), tmp_path)
    monkeypatch.delenv("OGIVE_API_KEY", raising=False)
    if key is not None:
        monkeypatch.setenv("OGIVE_API_KEY", key)
    with socket.create_server(("127.0.0.1", 0)) as taken, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        values = {"taken": taken.getsockname()[1], "closed": closed.getsockname()[1], "file": file}
        with pytest.raises(SystemExit, match="2"):
            main(["serve", str(file), "--port", "0", *(a.format(**values) for a in arguments)])
    [message] = capsys.readouterr().err.splitlines()
    assert expected in message
    assert "hush" not in message


def test_help_needs_no_web_library_and_serving_says_how_to_get_one():
    script = """
import sys
sys.modules.update(dict.fromkeys(["fastapi", "starlette", "uvicorn", "sqlalchemy", "alembic"]))
from ogive.cli import command_line, main
command_line(["serve"])(["serve", "--help"], standalone_mode=False)
main(["serve", "design.toml"])
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (run.returncode, "--database" in run.stdout) == (2, True)
    assert run.stderr.endswith('pip install ".[server]"\n')


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(("workers", "stop"), [(1, "SIGTERM"), (2, "SIGTERM"), (2, "SIGKILL")])
def test_no_worker_is_left_and_the_file_alone_holds_every_answer(tmp_path, workers, stop):
    file, copy = tmp_path / "ogive.db", tmp_path / "copy.db"
    with (
        Server.ogive(written(three_items(), tmp_path), "--workers", workers) as server,
        closing(sqlite3.connect(file)) as onlooker,
    ):
        # While anyone else has the file open, closing it does not make a checkpoint.
        onlooker.execute("SELECT count(*) FROM sessions").fetchall()
        with server.client() as client:
            session = accepted(client.post("/v1/sessions", json={"examinee": "007"}), 201)
            body = {"item": "q1", "response": 1}
            accepted(client.post(f"/v1/sessions/{session['id']}/answers", json=body))
        children = psutil.Process(server.process.pid).children(recursive=True)
        server.process.send_signal(getattr(signal, stop))
        assert server.process.wait(60) == (0 if stop == "SIGTERM" else -signal.SIGKILL)
        deadline = time.monotonic() + 60
        while not all(map(has_ended, children)):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", server.port))
        shutil.copy(file, copy)
        assert "Traceback" not in server.output
    with closing(sqlite3.connect(copy)) as backup:
        [(examinee, log)] = backup.execute("SELECT examinee, log FROM sessions")
    assert (examinee, log.count('"q1"')) == ("007", 1)
