"""Against Inspect itself, with its mock model."""

import inspect_ai
import pytest
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig, ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import match

import ogive
from ogive.integrations.inspect_ai import adaptive

pytestmark = pytest.mark.filterwarnings("ignore:The design has no .benchmark. table")

SIZE = 16


def quiz(wording="Question"):
    samples = [Sample(f"{wording} {n}", target="yes") for n in range(SIZE)]
    return inspect_ai.Task(samples, scorer=match(), name="quiz")


def mock(knows, skill, asked, fails=lambda n: False, **config):
    def answer(messages, *_):
        if fails(n := int(messages[-1].text.split()[-1])):
            raise RuntimeError("no answer")
        asked.append(n)
        output = ModelOutput.from_content("mock", "yes" if knows(skill, n) else "no")
        output.usage = ModelUsage()  # Or else the mock downloads a tokenizer to count with.
        return output

    return get_model(f"mockllm/m{skill}", config=GenerateConfig(**config), custom_outputs=answer)


def run(task, model, folder, **options):
    return inspect_ai.eval(task, model, log_dir=str(folder), display="none", **options)


@pytest.fixture(scope="module", autouse=True)
def own_data_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(scope="module")
def pilot(tmp_path_factory, knows, own_data_folder):
    folder = tmp_path_factory.mktemp("pilot")
    run(quiz(), [mock(knows, skill, []) for skill in (2, 8)], folder)
    failing = mock(knows, 14, [], lambda n: n == 3)
    run(quiz(), failing, folder, log_format="json", fail_on_error=False)
    return folder


@pytest.fixture(scope="module")
def design(pilot):
    return ogive.calibrate(pilot).design


def test_both_kinds_of_log_are_read(pilot, knows):
    responses = ogive.read_responses(pilot)
    for model, row in zip(responses.ids, responses.matrix(range(3)), strict=True):
        skill = int(model.removeprefix("mockllm/m"))
        expected = {f"quiz/{n + 1}": knows(skill, n) for n in range(SIZE)}
        expected |= {"quiz/4": -1} if skill == 14 else {}
        assert dict(zip(responses.item_ids, row, strict=True)) == expected


@pytest.mark.filterwarnings("ignore:.*in doubt")
def test_each_model_gets_its_own_test_and_the_whole_tasks_accuracy(design, knows, tmp_path):
    asked, task = {3: [], 13: []}, quiz()
    wrapped = adaptive(task, design, tmp_path / "runs", max_items=5)
    logs = run(wrapped, [mock(knows, *each) for each in asked.items()], tmp_path / "logs")
    alone = design.replace(
        select={"criterion": "accuracy"}, stop={"max_items": 5}, report={"accuracy": True}
    )
    for log, (skill, seen) in zip(logs, asked.items(), strict=True):
        session = alone.run(lambda item, skill=skill: int(knows(skill, int(item[5:]) - 1)))
        assert [f"quiz/{n + 1}" for n in seen] == [answer.item for answer in session.answers]
        metrics = log.results.scores[0].metrics
        assert metrics["accuracy"].value == pytest.approx(session.report["accuracy"])
        assert metrics["accuracy_lower"].value < metrics["accuracy_upper"].value
        assert set(metrics) == {"accuracy", "accuracy_se", "accuracy_lower", "accuracy_upper"}
    (whole,) = run(task, mock(knows, 3, []), tmp_path / "whole")
    share = sum(knows(3, n) for n in range(SIZE)) / SIZE
    assert whole.results.scores[0].metrics["accuracy"].value == share
    from_marks, from_logs = (ogive.compare_models(design, tmp_path / f) for f in ("runs", "logs"))
    assert from_marks["difference"][0] == pytest.approx(from_logs["difference"][0])


@pytest.mark.filterwarnings("ignore:.*in doubt")
def test_a_run_that_failed_goes_on_without_paying_twice(design, knows, tmp_path):
    def attempt(model):
        return run(adaptive(quiz(), design, tmp_path, max_items=7, batch=3), model, tmp_path)[0]

    asked = []
    assert attempt(mock(knows, 8, asked, lambda _: len(asked) >= 3)).status == "error"
    with next(tmp_path.glob("*.marks.jsonl")).open("a") as file:
        file.write('{"version": 1, "mod')
    for _ in range(2):
        assert attempt(mock(knows, 8, asked, max_connections=2)).status == "success"
        assert len(asked) == len(set(asked)) == 7
    assert "other settings" in attempt(mock(knows, 8, asked, temperature=1)).error.message


def test_another_data_set_is_refused_before_anything_is_run(design, tmp_path):
    with pytest.raises(ogive.InputError, match="data set has changed"):
        adaptive(quiz("Problem"), design, tmp_path)
    with pytest.raises(ogive.InputError, match="6 of the bank's items are not in"):
        adaptive(inspect_ai.task_with(quiz(), dataset=quiz().dataset[:10]), design, tmp_path)


def test_samples_that_the_bank_lacks_are_named(design, tmp_path):
    grown = inspect_ai.task_with(quiz(), dataset=[*quiz().dataset, Sample("New", target="yes")])
    with pytest.warns(UserWarning, match="leaves out 1 that the bank lacks: quiz/17"):
        adaptive(grown, design, tmp_path)
