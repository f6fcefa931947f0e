"""Against lm-evaluation-harness itself, with local tasks and models."""

import json
import os
import shlex
import shutil
from functools import partial

import pytest

import ogive
from tests.support import blocks_of, status_of

os.environ["HF_HUB_OFFLINE"] = os.environ["HF_DATASETS_OFFLINE"] = "1"
lm_eval = pytest.importorskip("lm_eval", reason="the lm-eval extra is not installed")

from lm_eval.loggers import EvaluationTracker  # noqa: E402
from lm_eval.models.dummy import DummyLM  # noqa: E402
from lm_eval.tasks import TaskManager  # noqa: E402

from ogive.integrations import lm_eval as integration  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:The design has no .benchmark. table")

TASKS = {"quiz_easy": range(12), "quiz_hard": range(12, 24)}


class Scripted(DummyLM):
    def __init__(self, knows, budget=99):
        super().__init__()
        self.knows, self.budget, self.batches = knows, budget, []

    def loglikelihood(self, requests, disable_tqdm=False):
        if len(self.batches) == self.budget:
            raise KeyboardInterrupt
        self.batches.append(sorted({each.doc["n"] for each in requests}))
        return [(-float(self.knows(each.doc["n"]) == each.idx), False) for each in requests]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, knows):
    """Two tasks, and the logs of three models' full runs."""
    folder = tmp_path_factory.mktemp("lm_eval")
    for task, numbers in TASKS.items():
        data = folder / f"{task}.jsonl"
        data.write_text("".join(json.dumps({"n": n}) + "\n" for n in numbers))
        config = {
            "task": task,
            "dataset_path": "json",
            "dataset_kwargs": {"data_files": {"test": str(data)}, "cache_dir": str(folder / "hf")},
            "test_split": "test",
            "output_type": "multiple_choice",
            "doc_to_text": "Question {{n}}",
            "doc_to_choice": ["aye", "nay"],
            "doc_to_target": 0,
            "metric_list": [{"metric": "acc"}, {"metric": "acc_norm"}],
        }
        (folder / f"{task}.yaml").write_text(json.dumps(config))
    manager = TaskManager(include_path=str(folder), include_defaults=False)
    for skill in (4, 12, 20):
        tracker = EvaluationTracker(output_path=str(folder / "logs"))
        results = lm_eval.simple_evaluate(
            Scripted(partial(knows, skill)),
            f"pretrained=org/m{skill}",
            tasks=list(TASKS),
            task_manager=manager,
            evaluation_tracker=tracker,
            bootstrap_iters=0,
            torch_random_seed=None,
        )
        samples = results.pop("samples")
        tracker.save_results_aggregated(results, samples)
        for task, rows in samples.items():
            tracker.save_results_samples(task, rows)
    fit = ogive.calibrate(folder / "logs", coding={"metric": "acc"})
    ogive.write_calibration(fit, folder / "fit", analysis=False)
    return folder


@pytest.fixture(autouse=True)
def only_local_tasks(monkeypatch):
    """Indexing the harness's own thousands takes seconds."""
    monkeypatch.setattr(integration, "TaskManager", partial(TaskManager, include_defaults=False))


def test_its_logs_are_read(folder, knows):
    responses = ogive.read_responses(folder / "logs", coding={"metric": "acc"})
    assert responses.ids == ["org/m12", "org/m20", "org/m4"]
    assert responses.item_ids[13] == "quiz_hard/1"
    assert responses.matrix(range(1))[0].tolist() == [knows(12, n) for n in range(24)]


def test_only_chosen_documents_run_and_none_twice(folder, knows, tmp_path):
    options = {"name": "new", "max_items": 10, "batch": 4, "include_path": folder}
    evaluate = partial(integration.evaluate, folder / "fit/design.toml", folder=tmp_path, **options)
    first, second = Scripted(partial(knows, 13), 1), Scripted(partial(knows, 13))
    with pytest.raises(KeyboardInterrupt):
        evaluate(first)
    session = evaluate(second)
    assert list(map(len, first.batches + second.batches)) == [4, 4, 2]
    asked = [n for batch in first.batches + second.batches for n in batch]
    expected = {
        f"{task}/{n % 12}": knows(13, n) for n in asked for task in TASKS if n in TASKS[task]
    }
    assert {answer.item: answer.response for answer in session.answers} == expected
    assert len(expected) == 10
    with pytest.raises(ogive.InputError, match="other settings"):
        evaluate(second, num_fewshot=2)


def test_a_changed_document_is_refused_before_anything_is_run(folder, knows, tmp_path):
    data, config = tmp_path / "data.jsonl", json.loads((folder / "quiz_hard.yaml").read_text())
    data.write_text((folder / "quiz_hard.jsonl").read_text().replace("23", "39"))
    config["dataset_kwargs"]["data_files"]["test"] = str(data)
    (tmp_path / "quiz_hard.yaml").write_text(json.dumps(config))
    model = Scripted(partial(knows, 13))
    options = {"name": "new", "tasks": ["quiz_hard"], "max_items": 1, "include_path": tmp_path}
    with pytest.raises(ogive.InputError, match="quiz_hard/11 is not the question"):
        integration.evaluate(folder / "fit/design.toml", model, tmp_path, **options)
    assert not model.batches


def test_the_command(folder, tmp_path, capsys):
    command = ["lm-eval", folder / "fit/design.toml", "--model", "dummy", "-o", tmp_path]
    command += ["--include-path", folder, "--max-items", 3]
    assert status_of(*command) == 2
    assert "--name" in capsys.readouterr().err
    assert status_of(*command, "--name", "chance", "--tasks", "quiz_hard") == 0
    out, err = capsys.readouterr()
    assert "after 3 of 12 items.\nAccuracy: 0." in out
    assert f"After 3: {out.split('Accuracy: ')[1].splitlines()[0]}" in err
    assert ogive.read_responses(tmp_path).ids == ["chance"]


def test_the_guide_runs_with_a_mock_model(folder, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(folder / "logs", "logs")
    lines = "".join(code for _, code in blocks_of("docs/new-model.md")).splitlines()
    calibrate, run, score, compare = (shlex.split(line)[1:] for line in lines)
    assert status_of(*calibrate) == 2
    assert status_of(*calibrate, "--metric", "acc") == 0
    assert (tmp_path / "fit/problems.csv").exists()
    for name in ("new", "newer"):
        words = [{"hf": "dummy"}.get(word, word.replace("new", name)) for word in run]
        assert status_of(*words, "--include-path", folder, "--batch", 12) == 0
    capsys.readouterr()
    assert status_of(*score) == 0
    assert "accuracy_caution" in capsys.readouterr().out
    assert status_of(*compare) == 0
    assert "org/newer" in capsys.readouterr().out
