"""`ogive init`, `take` and `explain`, and what starting up loads."""

import io
import json
import os
import subprocess
import sys

import pytest

import ogive
from tests.support import status_of


@pytest.fixture
def command(capsys, monkeypatch):
    def run(*arguments, typed=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        return status_of(*arguments), *capsys.readouterr()

    return run


@pytest.fixture
def example(tmp_path, command):
    assert command("init", tmp_path / "demo")[0] == 0
    return tmp_path / "demo" / "design.toml"


def test_init_writes_a_marked_three_trait_test_and_overwrites_nothing(example, command):
    bank = ogive.read_design(example).bank
    assert bank.traits == ("verbal", "numeric", "reasoning")
    assert set(bank.attribute("parameters")) == {"generated"}
    example.write_text("mine")
    status, _, errors = command("init", example.parent)
    assert (status, example.read_text()) == (2, "mine")
    assert "exists already" in errors


def test_take_scores_the_chosen_options_and_resumes(example, command, tmp_path):
    design, saved = ogive.read_design(example), tmp_path / "session.json"
    perfect = design.run(lambda _: 1, seed=5)
    keys = [design.bank.attribute("key")[design.bank.position(a.item)] for a in perfect.answers]
    typed = [f"{key}\n" for key in keys]
    _, out, errors = command(
        "take", example, "--seed", 5, "--save", saved, typed="9\n" + "".join(typed[:4])
    )
    assert "Left unfinished after 4 items" in out
    assert "Type 1 to 4" in errors
    status, out, _ = command("take", example, "--save", saved, typed="".join(typed[4:]))
    assert status == 0
    assert f"verbal: {perfect.theta[0]:.3f} (SE {perfect.se[0]:.3f})" in out


def test_take_shows_passages_and_keeps_each_items_time(example, command):
    rows = (f"{item},1,0,P1,Is it {item}?,no,yes,2\n" for item in "xy")
    (example.parent / "bank.csv").write_text(
        "id,a,b,passage,text,option1,option2,key\n" + "".join(rows)
    )
    example.write_text(
        "[bank]\nfile = 'bank.csv'\n[content.passages]\nP1 = {text = 'Once upon a time'}\n"
        "[delivery]\nitem_seconds = 1e-9"
    )
    _, out, errors = command("take", example, typed="2\n2\n")
    assert "Once upon a time\n\n1. Is it x?" in out
    assert errors.count("too late") == 2
    assert "theta: -0.704 (SE 0.847)" in out  # Both have keys, so both are wrong.


def test_explain_gives_tables_and_json_that_agree_with_a_session(example, command):
    session = ogive.read_design(example).start(seed=0)
    first, merit = next(iter(session.merits().items()))
    session = session.answer(session.item, 1)
    steps = json.loads(command("explain", example, "1", "V01=0", "--json")[1])["steps"]
    assert steps[0]["candidates"][0]["item"] == first
    assert steps[0]["estimation"]["theta"] == session.theta.tolist()
    assert [(s["item"], s["chosen"]) for s in steps[1:2]] == [("V01", session.item)]
    out = command("explain", example, "1,V01=0")[1]
    assert f"{merit:.6g}" in out
    assert "Goes on after 2 of at most 24 items; se_verbal" in out
    assert command("explain", example, "V99=1")[0] == 2


def test_explain_shows_fisher_scoring_and_the_final_score(example, command):
    example.write_text("[bank]\nfile = 'bank.csv'\n[final]\nmethod = 'map'\n[stop]\nmax_items = 2")
    out = command("explain", example, "1", "0", "--start", "1,1,1")[1]
    assert "Stops after 2 of at most 2 items: max_items." in out
    assert "1.0000 1.0000 1.0000" in out.partition("Final score")[2]


def test_importing_and_asking_for_help_load_nothing_heavy():
    program = (
        "import sys, ogive, ogive.cli\n"
        "try: ogive.cli.main(['--help'])\n"
        "finally: print('loaded:', *{'numba', 'polars', 'fastapi', 'matplotlib'} & {*sys.modules})"
    )
    out = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert out.endswith("loaded:\n")


def test_only_the_first_run_compiles_and_says_so(tmp_path):
    program = "import ogive; print(ogive.Bank([2], [0]).probabilities(0)[0].tolist())"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run(
            [sys.executable, "-c", program], env=environment, capture_output=True, text=True
        )
        for _ in range(2)
    )
    assert first.stdout == second.stdout == "[0.5, 0.5]\n"
    assert (first.stderr.count("is compiling"), second.stderr) == (1, "")
