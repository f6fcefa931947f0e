"""Logs in the harnesses' layouts. tests/integrations reads those that the harnesses write."""

import json
import re

import numpy as np
import polars as pl
import pytest

import ogive
from tests.support import status_of

TIME = "2027-01-02T18-22-44.960949"


def lm_eval_run(folder, task, marks, version="a", time=TIME, filters=("none",), **metrics):
    folder.mkdir(parents=True, exist_ok=True)
    rows = [
        {
            "doc_id": doc,
            "filter": name,
            "metrics": ["acc", *metrics],
            "acc": float(mark) * (at == 0),
        }
        | {"doc_hash": f"{version}{doc:04}".ljust(64, "0")}
        | {metric: values[doc] for metric, values in metrics.items()}
        for at, name in enumerate(filters)
        for doc, mark in enumerate(marks)
    ]
    path = folder / f"samples_{task}_{time}.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def inspect_run(path, model, values, epochs=1):
    samples = [
        {"id": id, "epoch": epoch, "input": f"Q{id}", "target": "A"}
        | ({"error": {"message": "!"}} if value is None else {})
        | {"scores": {} if value is None else {"match": {"value": value if epoch == 1 else "I"}}}
        for epoch in range(1, epochs + 1)
        for id, value in enumerate(values, 1)
    ]
    log = {"version": 2, "status": "success", "eval": {"task": "evals/quiz", "model": model}}
    path.write_text(json.dumps(log | {"samples": samples}, indent=2))


def read(source, bank=None, **coding):
    responses = ogive.read_responses(source, bank, coding)
    return dict(zip(responses.ids, responses.matrix(range(len(responses))).tolist(), strict=True))


def test_a_folder_is_calibrated_and_scored_as_its_matrix_is(tmp_path, capsys):
    rng = np.random.default_rng(0)
    marks = rng.logistic(size=(30, 60)) < rng.normal(size=(30, 1)) - rng.normal(size=60)
    for model, row in enumerate(marks):
        for task, part in (("a_b", row[:30]), ("c", row[30:])):
            lm_eval_run(tmp_path / "logs" / f"org__m{model:02}", task, part, other=[0] * 30)
    fit, logs, out = tmp_path / "fit", tmp_path / "logs", tmp_path / "scores.csv"
    assert status_of("calibrate", logs, "-o", fit, "--metric", "acc", "--priors", "always") == 0
    printed = capsys.readouterr().out
    assert "30 models gave" in printed
    assert not {"people", "simulate"} & set(re.findall(r"\w+", printed))
    design = ogive.read_design(fit / "design.toml")
    assert (design.bank.ids[31], design.bank["c/1"].attributes["task"]) == ("c/1", "c")
    assert design.bank.slopes == pytest.approx(ogive.calibrate(marks, priors="always").bank.slopes)
    assert status_of("score", fit / "design.toml", logs, "-o", out, "--accuracy") == 0
    assert pl.read_csv(out)["accuracy_lower"].to_numpy() == pytest.approx(marks.mean(axis=1))
    with (fit / "design.toml").open("a") as file:
        file.write('[report]\naccuracy = true\naccuracy_by = "task"\n')
    assert status_of("score", fit / "design.toml", logs, "-o", out) == 0
    scores = pl.read_csv(out)
    assert scores["id"][3] == "org/m03"
    assert scores["accuracy_c"].to_numpy() == pytest.approx(marks[:, 30:].mean(axis=1))
    assert status_of("check", fit / "design.toml", logs) == 0
    assert "harness's logs" in capsys.readouterr().out
    assert status_of("compare-models", fit / "design.toml", logs, "-o", out) == 0
    assert pl.read_csv(out)["difference"][0] == pytest.approx(marks[0].mean() - marks[1].mean())
    with pytest.raises(ogive.InputError, match="c/0 is not the question that was calibrated"):
        ogive.score(design, lm_eval_run(tmp_path / "new", "c", marks[0, :30], version="b"))


def test_one_of_several_metrics_or_filters_must_be_named(tmp_path):
    lm_eval_run(tmp_path / "m", "t", [1, 0], filters=("strict", "loose"), f1=[0.25, 0.75])
    with pytest.raises(ogive.InputError, match=r"more than one filter.*strict.*loose.*--filter"):
        read(tmp_path)
    with pytest.raises(ogive.InputError, match=r"more than one metric.*acc.*f1"):
        read(tmp_path, filter="strict")
    with pytest.raises(ogive.InputError, match=r"doc_id 0: .*0\.25.*--pass-mark"):
        read(tmp_path, filter="strict", metric="f1")
    assert read(tmp_path, filter="strict", metric=["em", "acc"]) == {"m": [1, 0]}
    assert read(tmp_path, filter="loose", metric="acc") == {"m": [0, 0]}
    assert read(tmp_path, filter="loose", metric="f1", pass_mark=0.5) == {"m": [0, 1]}


def test_checkpoints_in_one_folder_are_different_models(tmp_path):
    for step, time in enumerate((TIME, TIME.replace("44", "45"))):
        lm_eval_run(tmp_path, "t", [step, 1], time=time)
        run = {"model_name": "o/m", "config": {"model_args": f"pretrained=o/m,revision=s{step}"}}
        (tmp_path / f"results_{time}.json").write_text(json.dumps(run))
    assert read(tmp_path) == {"o/m@s0": [0, 1], "o/m@s1": [1, 1]}


def test_logs_that_disagree_or_are_cut_short_are_refused(tmp_path):
    with pytest.raises(ogive.InputError, match="holds no Inspect logs"):
        read(tmp_path)
    lm_eval_run(tmp_path / "m", "t", [1, 0])
    other = lm_eval_run(tmp_path / "n", "t", [1, 0], version="b")
    with pytest.raises(ogive.InputError, match="data set has changed"):
        read(tmp_path)
    other.write_text(other.read_text()[:-9])
    with pytest.raises(ogive.InputError, match="row 2 is not whole JSON"):
        read(other)
    lm_eval_run(tmp_path / "m", "t", [1, 1], time=TIME.replace("44", "45"))
    with pytest.raises(ogive.InputError, match="m got another mark on item t/1"):
        read(tmp_path / "m")


def test_errors_are_unanswered_until_a_retry_fills_them_in(tmp_path):
    inspect_run(tmp_path / "1.json", "a", ["C", None, float("nan"), False])
    inspect_run(tmp_path / "2.json", "b", ["N", 1, True, None])
    assert read(tmp_path) == {"a": [1, -1, -1, 0], "b": [0, 1, 1, -1]}
    inspect_run(tmp_path / "3.json", "a", ["C", "I"])
    assert read(tmp_path)["a"] == [1, 0, -1, 0]


def test_epochs_and_scores_that_are_not_marks(tmp_path):
    inspect_run(tmp_path / "1.json", "a", [{"x": "C", "y": [1]}, {"x": "I", "y": 1}], epochs=2)
    with pytest.raises(ogive.InputError, match="more than one epoch"):
        read(tmp_path)
    with pytest.raises(ogive.InputError, match=r"sample 1: .*neither a number nor a grade"):
        read(tmp_path, epoch=1, metric="y")
    assert read(tmp_path, epoch=1, metric="x") == {"a": [1, 0]}
    assert read(tmp_path, epoch=2) == {"a": [0, 0]}


def test_a_bank_may_know_the_samples_by_their_own_ids(tmp_path):
    inspect_run(tmp_path / "1.json", "a", ["C", "I", "C"])
    with pytest.warns(match="left out 1 that the bank lacks"):
        assert read(tmp_path, ogive.Bank([1, 1], [0, 0], ids=["2", "1"])) == {"a": [0, 1]}


def test_samples_are_found_under_a_downloads_name_and_another_encoding_is_named(tmp_path):
    path = lm_eval_run(tmp_path / "m", "arc", [1, 0])
    path = path.rename(path.with_name(f"{path.stem} (1).JSONL"))
    assert read(tmp_path) == {"m": [1, 0]}
    path.write_text(path.read_text(), "utf-16")
    with pytest.raises(ogive.InputError, match="row 1 is not UTF-8"):
        read(tmp_path)
