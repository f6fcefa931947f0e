import csv
import subprocess
import sys

import pytest

THREE_ITEMS = "id,a,b\nx1,1,-1\nx2,1,0\nx3,1,1\n"


def rows(text):
    return list(csv.DictReader(text.splitlines()))


def test_score_carries_ids_and_extra_columns(ogive, save, small_batches):
    people = "".join(f"00{n},=g{n},old,1,1,0\n" for n in range(9))
    answers = save("id,group,status,x1,x2,x3\n" + people, "answers.csv")
    status, out, err = ogive("score", save(THREE_ITEMS), answers)
    assert (status, err.splitlines()[-1]) == (0, "Scored by eap: 9 ok.")
    assert out.startswith("id,theta,se,status,group,given_status\n")
    for n, row in enumerate(rows(out)):
        assert (row["id"], row["group"], row["given_status"]) == (f"00{n}", f"'=g{n}", "old")
        assert (float(row["theta"]), float(row["se"])) == pytest.approx((0.315, 0.796), abs=1e-3)


def test_score_leaves_a_missing_estimate_blank(ogive, save):
    _, out, _ = ogive("score", save(THREE_ITEMS), save("0,0,0", "r.csv"), "--method", "mle")
    assert out == "id,theta,se,status\n1,,,no_maximum\n"


def test_score_takes_its_coding_from_the_design_or_from_options(ogive, save, tmp_path):
    bank = save("id,a,b1,b2,b3,b4\nL1,2,-1.5,-0.5,0.5,1.5\n", "bank.csv")
    design = save('[bank]\nfile = "bank.csv"\nmodel = "graded"\n[responses]\nlowest = 1', "d.toml")
    top, bottom = save("id,L1\np,5\n", "top.csv"), save("id,L1\np,1\n", "bottom.csv")
    for arguments in [
        (design, top),
        (design, bottom, "--reversed", "L1"),
        (bank, top, "--model", "graded", "--lowest", 1, "--missing", "8,9"),
    ]:
        assert ogive("score", *arguments, "--out", tmp_path / "out.csv")[:2] == (0, "")
        (row,) = rows((tmp_path / "out.csv").read_text())
        assert (float(row["theta"]), float(row["se"])) == pytest.approx((1.202, 0.776), abs=1e-3)


def test_bad_input_gives_one_line_and_no_output(ogive, save, tmp_path, small_batches):
    answers = save("x1,x2\n" + "0,1\n" * 30 + '0,"[red]\x1b[2J\né"\n', "answers.csv")
    for destination in ([], ["--out", tmp_path / "out.csv"]):
        status, out, err = ogive("score", save(THREE_ITEMS), answers, *destination)
        *notices, message = err.splitlines()
        assert (status, out) == (2, "")
        assert all("ompiling" in notice for notice in notices)
        assert message.startswith(rf"Error: {answers}, row 32 (item x2): '[red]\x1b[2J\né' is not")
    assert len(list(tmp_path.iterdir())) == 2
    assert ogive("score", tmp_path / "absent.csv", answers)[0] == 2


def test_check_says_how_files_were_read(ogive, save):
    bank = save("Pilot\na;b;c;d\n1,5;0;0;1\n", "bank.csv")
    answers = save("person,item,response\np,1,2\nq,1,1\n", "answers.csv")
    status, out, _ = ogive("check", bank, answers, "-D", 1.7, "--lowest", 1)
    assert status == 0
    for part in ("semicolons", "row 2", "catr", "1 logistic", "theta", "1.7", "long", "from 1"):
        assert part in out


def test_check_shows_where_the_target_is_out_of_reach(ogive, save):
    # Twenty of these items and the prior give 1 + 80·P·Q, which is under 1/0.3² past |θ| = 0.874.
    save("a,b\n" + "2,0\n" * 40, "bank.csv")
    design = save('[bank]\nfile = "bank.csv"\n[stop]\nse = 0.3\nmax_items = 20', "d.toml")
    _, out, _ = ogive("check", design)
    assert "An SE of 0.3 is out of reach from -4.0 to -0.9 and from 0.9 to 4.0." in out
    assert f" {21**-0.5:.2f} " in out


def test_check_bounds_a_panel_by_its_best_route(ogive, save):
    # At θ = 0 an item adds a²/4. The routes have 1 + 4 + 0.25 and 1 + 2.25 + 2.25, and the prior 1.
    save("a,b,module\n2,0,1\n4,0,2E\n1,0,2E\n3,0,2H\n3,0,2H", "bank.csv")
    design = save('[bank]\nfile = "bank.csv"\n[multistage]\ncuts = [[0]]', "d.toml")
    [line] = (line for line in ogive("check", design)[1].splitlines() if line.startswith("  SE"))
    assert line.split()[5] == f"{6.5**-0.5:.2f}"


def test_check_bounds_each_trait_by_its_own_items(ogive, save):
    # At θ = 0 each item adds 1 to its trait's precision, and the prior adds 1.
    _, out, _ = ogive("check", save("a_x,a_y,intercept\n" + "2,0,0\n" * 24 + "0,2,0\n" * 3))
    middles = [line.split()[5] for line in out.splitlines() if line.startswith("  SE")]
    assert middles == ["0.20", "0.50"]


def test_an_input_is_never_overwritten(ogive, save):
    answers = save("1,1,0", "answers.csv")
    assert ogive("score", save(THREE_ITEMS), answers, "--out", answers)[0] == 2
    assert answers.read_text() == "1,1,0"


def test_check_lists_every_problem(ogive, save):
    save("id,a,b\nx,,0\ny,1,?\n", "bank.csv")
    design = save('[bank]\nfile = "bank.csv"\n[stop]\nsee = 1\n[estimate]\nmethod = "x"', "d.toml")
    status, _, err = ogive("check", design)
    wanted = ["row 2 (item x): a", "row 3 (item y): b", "see is not", "method is", "4 problems"]
    assert status == 2
    assert all(part in line for part, line in zip(wanted, err.splitlines(), strict=True))


def test_convert(ogive, save):
    bank = save("id,a,b,area\nx,1,0.5,maths\n")
    status, out, err = ogive("convert", bank, "--to", "mirt", "--D", 2)
    assert (status, out) == (0, '"",a1,d,g,u\nx,2.0,-1.0,0.0,1.0\n')
    assert err.startswith("Warning: the mirt layout has no place for area")
    assert ogive("convert", save("a_x,a_y,intercept\n1,1,0"), "--to", "catr")[:2] == (2, "")


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "ogive", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "score" in run.stdout
    assert not loaded & {"numba", "numpy", "polars", "fastapi", "matplotlib"}
