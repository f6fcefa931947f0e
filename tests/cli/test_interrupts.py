"""Ctrl-C stops slow work at once, and leaves no partial output.

Uninterrupted, each of these runs would take a minute or more.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest

import ogive
from ogive.io import drafts
from ogive.io.output import whole_folder

#: Far more than it takes, so that a busy machine does not fail the test.
SECONDS_TO_STOP = 10

#: Says when it is in the solver, which can neither meet these sums nor rule them out.
HARD_BLUEPRINT = """
import numpy as np, ogive, polars
from ogive.assembly.solver import branching
solver = branching.integer_solver
branching.integer_solver = lambda gap: print("ready", flush=True) or solver(gap)
columns = dict(zip("uvwxy", np.random.default_rng(0).integers(0, 100, (5, 40)).tolist()))
sums = [{"type": "sum", "attribute": k, "exactly": sum(v) // 2} for k, v in columns.items()]
bank = ogive.Bank(np.ones(40), np.zeros(40), attributes=columns)
def work():
    ogive.Design(bank, content={"constraints": sums})
"""

#: Two blocks, each of 500 slow steps.
SLOW_SIMULATION = """
import time, numpy as np, ogive, polars
class Slow(ogive.Criterion):
    def merit(self, cohort):
        if cohort.length == 1:
            print("ready", flush=True)
        time.sleep(0.2)
        return np.zeros(cohort.available.shape)
bank = ogive.Bank(np.ones(500), np.zeros(500))
design = ogive.Design(bank, select={"criterion": Slow()}, stop={"max_items": 500})
def work():
    ogive.simulate(design, 2000)
"""


@contextmanager
def running(*arguments, **options):
    # A runner in the background would pass on its own deafness to Ctrl-C.
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **options,
    )
    with process:
        try:
            yield process
        finally:
            process.kill()


def interrupted(process, stop=signal.SIGINT):
    """The exit status, and the last line of standard error."""
    process.send_signal(stop)
    _, errors = process.communicate(timeout=SECONDS_TO_STOP)
    return process.returncode, errors.splitlines()[-1]


@pytest.mark.parametrize(
    ("command", "stop"),
    [(["simulate"], signal.SIGINT), (["compare", "--vary", "stop.se=0.3,0.4"], signal.SIGTERM)],
)
def test_an_earlier_run_is_left_as_it_was(tmp_path, command, stop):
    ogive.write_bank(ogive.Bank(np.ones(50), np.linspace(-2, 2, 50)), tmp_path / "bank.csv")
    (out := tmp_path / "out").mkdir()
    (out / "summary.json").write_text(earlier := '{"run": {"files": ["summary.json"]}}')
    arguments = [*command, tmp_path / "bank.csv", "-n", 10**8, "--out", out, "--no-report"]
    with running("-m", "ogive", *arguments) as process:
        deadline = time.monotonic() + 120  # It may have to compile first.
        while not any(file.stat().st_size for file in out.glob("*/*")):
            assert process.poll() is None, process.stderr.read()
            assert time.monotonic() < deadline, "no rows were written"
            time.sleep(0.02)
        assert interrupted(process, stop) == (128 + stop, "Interrupted.")
    assert {file.name: file.read_text() for file in out.iterdir()} == {"summary.json": earlier}


def test_a_command_does_not_wait_for_the_compiler(tmp_path):
    (tmp_path / "answers.csv").write_text("q1,q2,q3\n" + "1,0,1\n0,1,1\n1,1,0\n0,0,0\n" * 20)
    cold = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    arguments = ["calibrate", "answers.csv", "--out", "out"]
    with running("-m", "ogive", *arguments, env=cold, cwd=tmp_path) as process:
        assert any("is compiling" in line for line in process.stderr)
        assert interrupted(process) == (130, "Interrupted.")
    assert {file.name for file in tmp_path.iterdir()} <= {"answers.csv", "cache"}


@pytest.mark.parametrize("program", [HARD_BLUEPRINT, SLOW_SIMULATION], ids=["solver", "simulation"])
def test_python_gets_its_interrupt_and_no_thread_runs_on(program):
    with running("-c", f"{program}work()") as process:
        assert "ready" in process.stdout.readline(), process.stderr.read()
        time.sleep(0.2)
        assert interrupted(process) == (-signal.SIGINT, "KeyboardInterrupt")


def test_an_interrupt_cannot_come_between_the_files_of_a_folder(tmp_path, monkeypatch):
    held, replace = [], os.replace

    def spy(*places):
        held.append(drafts.lock._is_owned())
        replace(*places)

    monkeypatch.setattr(os, "replace", spy)
    with whole_folder(tmp_path) as draft:
        for name in "ab":
            (draft / name).touch()
    assert held == [True, True]
