"""Small inputs that stand for vast work are refused quickly, in little memory."""

import json
import subprocess
import sys
import tomllib

import pytest

import ogive
from ogive.io import toml_text

#: Runs each command under a cap on processor time, and on memory beyond what starting up took.
RUNNER = """
import json, resource, sys, time
import ogive.api
from ogive.cli import main

ogive.read_bank("bank.csv")
pages = int(open("/proc/self/statm").read().split()[5])
resource.setrlimit(resource.RLIMIT_DATA, (pages * resource.getpagesize() + 600 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 15,) * 2)
for command in json.load(sys.stdin):
    try:
        main(command)
    except SystemExit as ended:
        assert ended.code == 2
"""

KEY = ".".join("a" * 100_000)
NESTED = {
    "lists": f"x = {'[' * 100_000}{']' * 100_000}",
    "tables": f"x = {'{a=' * 100_000}1{'}' * 100_000}",
    "key": f"{KEY} = 1",
    "quoted_key": " . ".join(['"a"', "'#'"] * 50_000) + " = 1",
    "header": f"[{KEY}]",
    "mixed": f"x = {'{a.a.a.a.a.a.a.a.a.a=' * 150}1{'}' * 150}",
}


def commands(folder):
    """Each command, and what its refusal says."""
    head = '[bank]\nfile = "bank.csv"\n[stop]\n'
    for name, text in (NESTED | {"digits": f"x = {'9' * 9000}", "open": 'x = "\\' * 10**5}).items():
        (folder / f"{name}.toml").write_text(head + text)
    for name in NESTED:
        yield ["simulate", f"{name}.toml"], f"{name}.toml: it is nested more than 32 levels deep"
    yield ["simulate", "digits.toml"], "thousands of digits"
    yield ["simulate", "open.toml"], "not valid TOML"
    yield ["simulate", "bank.csv", "--set", f"stop.se={'[' * 9000}"], "32 levels"
    yield ["simulate", "bank.csv", "--set", f"stop.{KEY}=1"], "32 levels"
    yield ["compare", "bank.csv", "--vary", f"stop.se={'[' * 9000}"], "32 levels"
    hundred = ",".join(map(str, range(1, 101)))
    sweeps = [f"--vary={n}={hundred}" for n in ("stop.se", "stop.max_items", "select.randomesque")]
    yield ["compare", "bank.csv", *sweeps], "has 1,000,000 designs, and the limit is 500"
    (folder / "plain.toml").write_text(head + "max_items = 1")
    (folder / "saved.json").write_text("[" * 100_000)
    yield ["take", "plain.toml", "--save", "saved.json"], "the saved session is damaged"


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are set as Linux sets them")
def test_each_gets_one_short_message(tmp_path):
    ogive.write_bank(ogive.Bank([1, 1], [0, 1]), tmp_path / "bank.csv")
    typed, expected = zip(*commands(tmp_path), strict=True)
    run = subprocess.run(
        [sys.executable, "-c", RUNNER],
        input=json.dumps(typed),
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr[-2000:]
    messages = [line for line in run.stderr.splitlines() if "is compiling" not in line]
    for message, wanted in zip(messages, expected, strict=True):
        assert wanted in message[:300]
        assert len(message) < 300


def test_dots_and_brackets_in_text_do_not_count():
    words = "1. 2. a.b.[{" * 50 + "a." * 50
    forms = ['"\\"{}"', "'{}'", '"""\n"{}\n""""', "'''{}\n'{}'''", "1 # {}"]
    text = "\n".join(f"k{at} = {form.replace('{}', words)}" for at, form in enumerate(forms))
    text += f"\nnumbers = [{'0.5, ' * 50}]"
    assert toml_text.parse(text) == tomllib.loads(text)


def test_the_limit_is_where_the_manual_says():
    assert toml_text.parse(".".join("a" * 32) + " = 1")
    with pytest.raises(ogive.InputError, match="32 levels"):
        toml_text.parse(".".join("a" * 33) + " = 1")
