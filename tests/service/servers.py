"""Real server processes and scratch databases, for the tests and the benchmark."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

import httpx2
import sqlalchemy as sa

from ogive.service.storage.database import Database

KEY = "a-key-for-tests-only"
POSTGRES = os.environ.get("OGIVE_TEST_POSTGRES")


@contextmanager
def scratch_database(kind, folder, options=""):
    """The address of an empty database, made with these options of PostgreSQL's."""
    if kind == "sqlite":
        yield str(folder / "scratch.db")
        return
    name, server = f"ogive_{secrets.token_hex(8)}", Database(POSTGRES, timeout=120)
    server.write(sa.text(f"CREATE DATABASE {name} {options}"), {})
    try:
        yield server.url.set(database=name).render_as_string(hide_password=False)
    finally:
        server.write(sa.text(f"DROP DATABASE {name} WITH (FORCE)"), {})
        server.close()


class Server:
    """Python, run with these arguments and a --port that stays the same across restarts."""

    def __init__(self, *arguments, key=KEY):
        # While it is bound, nothing else is given this port; it never listens, so the server can.
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind(("127.0.0.1", 0))
        self.port = self._reservation.getsockname()[1]
        if sys.platform != "linux":
            self._reservation.close()
        self.url = f"http://127.0.0.1:{self.port}"
        self._command = [sys.executable, *map(str, arguments), "--port", str(self.port)]
        self._environment = {k: v for k, v in os.environ.items() if not k.startswith("OGIVE_")}
        self._environment |= {"OGIVE_API_KEY": key} if key else {}
        self._log = NamedTemporaryFile("a")  # noqa: SIM115

    @classmethod
    def ogive(cls, *arguments, **options):
        return cls("-m", "ogive", "serve", *arguments, **options)

    @property
    def output(self):
        return Path(self._log.name).read_text()

    def client(self, secret=KEY):
        headers = {"Authorization": f"Bearer {secret}"}
        return httpx2.Client(
            base_url=self.url, headers=headers, timeout=120, trust_env=False, verify=False
        )

    def start(self):
        self.process = subprocess.Popen(
            self._command,
            env=self._environment,
            cwd=Path(__file__).parents[2],
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
        )
        deadline = time.monotonic() + 600
        with self.client() as client:
            while self.process.poll() is None and time.monotonic() < deadline:
                with suppress(httpx2.TransportError):
                    if client.get("/health").is_success:
                        return
                time.sleep(0.05)
        self.kill()
        raise AssertionError(f"the server did not start:\n{self.output}")

    def kill(self):
        """SIGKILL, to the server and its workers."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self._reservation.close()
        self._log.close()
