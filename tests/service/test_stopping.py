"""What a server leaves behind when it is stopped."""

import shutil
import signal
import socket
import sqlite3
import time
from contextlib import closing

import psutil
import pytest

from tests.service.servers import Server
from tests.service.support import accepted, three_items, written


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
