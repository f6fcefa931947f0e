"""The page on blueprints, run from its own code blocks."""

import tomllib
from pathlib import Path

import ogive
from tests.support import blocks_of
from tests.test_docs import run


def test_the_page_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    blocks = [code for _, code in blocks_of("docs/blueprints.md")]
    init, design, simulate, passages, _, impossible, refusal, form = blocks
    run(init)
    Path(design.split()[1]).write_text(design)
    run(simulate)
    exec(impossible + form, names := {})
    assert refusal in capsys.readouterr().out
    assert set(names["study"].length) == {18}
    attributes = {"passage": [f"P{1 + n // 5}" for n in range(15)], "position": range(15)}
    bank = ogive.Bank([1] * 15, [0] * 15, attributes=attributes)
    assert len(ogive.Design(bank, **tomllib.loads(passages)).run(lambda item: 1).answers) == 10
