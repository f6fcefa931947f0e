"""Running only the chosen samples of an Inspect task."""

import os
from copy import copy
from functools import wraps
from pathlib import Path

from inspect_ai import SampleSource, Task, task_with
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalSample
from inspect_ai.model import Model, get_model
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, Value, metric
from inspect_ai.solver import TaskState

from ogive._core.errors import InputError
from ogive.engine.design import Design
from ogive.estimation.accuracy import CAUTIONS
from ogive.integrations.runs import (
    AdaptiveRun,
    DesignSource,
    check_batch,
    evaluation_design,
    for_tasks,
)
from ogive.io.harnesses.inspect_ai import digest, marks, task_name
from ogive.io.harnesses.marks import LoggedMark, item_id
from ogive.io.problems import warn

_QUESTION = {"id", "input", "choices", "target"}


def adaptive(
    task: Task,
    design: DesignSource,
    folder: str | os.PathLike[str],
    *,
    margin: float | None = None,
    max_items: int | None = None,
    batch: int = 1,
    name: str | None = None,
) -> Task:
    """A copy of an Inspect task that runs only the samples that an adaptive test chooses.

    Its metrics are the accuracy on the whole task, with an interval. Each model that it is run with
    gets a test of its own.

    Parameters
    ----------
    task : inspect_ai.Task
        With its whole data set. Each chosen sample is run once, whatever its epochs.
    design : Design or path
        As `calibrate` wrote it from this task's logs.
    folder : path
        Where each model's marks are kept. A run goes on from those that it finds there.
    margin : float, optional
        Stop once the interval reaches no further than this either side. It is 0.03 if neither
        `max_items` nor the design says when to stop.
    max_items : int, optional
        Stop after this many samples.
    batch : int
        How many samples to choose at a time.
    name : str, optional
        What to call the model in `folder`, if not by Inspect's name for it.

    Returns
    -------
    inspect_ai.Task

    Examples
    --------
    >>> from inspect_ai import Task
    >>> from inspect_ai.dataset import Sample
    >>> from ogive.integrations.inspect_ai import adaptive
    >>> quiz = Task([Sample("1 + 1?", target="2"), Sample("2 + 2?", target="4")])
    >>> design = ogive.Design(ogive.Bank([1.0, 1.0], [0.0, 1.0]))
    >>> adaptive(quiz, design, "runs", max_items=1).name
    'task'
    """
    check_batch(batch)
    if task.sample_source is not None:
        raise InputError(f"{task.name} already chooses its samples as it runs.")
    source = _Source(task, evaluation_design(design, margin, max_items), Path(folder), batch, name)

    @metric(name="ogive")
    def estimate() -> Metric:
        """In place of the task's own metrics, which would describe only the samples given."""

        def compute(scores: list[SampleScore]) -> Value:
            # The ability's `lower` and `upper` would be taken for the accuracy's.
            return {
                key: value
                for key, value in source.run().session.report.items()
                if key.startswith("accuracy") and isinstance(value, float)
            }

        return compute

    # Only a new task gives scorers other metrics, and it changes them in place.
    scorers = list(map(_copied, task.scorer or ()))
    Task(scorer=scorers, metrics=[estimate()])
    named = dict(zip(task._score_names, scorers, strict=True)) if task._score_names else scorers
    return task_with(
        copy(task), dataset=source, scorer=named, metrics=[estimate()], epochs=1, name=task.name
    )


def _copied(scorer: Scorer) -> Scorer:
    @wraps(scorer)
    async def score(state: TaskState, target: Target) -> Score | None:
        return await scorer(state, target)

    return score


class _Source(SampleSource):
    """Inspect shares it between models, so it keeps a run for each."""

    def __init__(
        self, task: Task, design: Design, folder: Path, batch: int, name: str | None
    ) -> None:
        self._task, self._version = task_name(task.name), task.version
        self._folder, self._batch, self._name = folder, batch, name
        self._runs: dict[str, tuple[Model, AdaptiveRun]] = {}
        self._samples: dict[str, Sample] = {}
        for position, sample in enumerate(task.dataset, 1):
            # Inspect numbers a whole data set in this way, but not the samples of a source.
            sample = sample if sample.id is not None else sample.model_copy(update={"id": position})
            self._samples[item_id(self._task, str(sample.id), design.bank)] = sample
        digests = {
            item: digest(sample.model_dump(include=_QUESTION))
            for item, sample in self._samples.items()
        }
        self._design = for_tasks(design, [self._task], digests)

    def run(self) -> AdaptiveRun:
        """That of the model under evaluation."""
        model = get_model()
        name = self._name or str(model)
        if name not in self._runs:
            setup = model.config.model_dump(exclude_none=True) | model.model_args
            setup |= {"inspect": [str(model), self._version]}
            run = AdaptiveRun(self._design, self._folder, name, [self._task], setup)
            self._runs[name] = model, run
        first, run = self._runs[name]
        if (str(first), first.config, first.model_args) != (
            str(model),
            model.config,
            model.model_args,
        ):
            raise InputError(
                f"two different models are called {name}. Wrap the task for each, by name."
            )
        return run

    async def next_samples(self) -> list[Sample] | None:
        run = self.run()
        if items := run.next_items(self._batch):
            return [self._samples[item].model_copy(deep=True) for item in items]
        if caution := run.session.report["accuracy_caution"]:
            warn(f"{run.model}'s accuracy is in doubt: {CAUTIONS[caution]}.")
        return None

    async def sample_complete(self, sample: EvalSample) -> None:
        if sample.epoch == 1:
            run, logged = self.run(), sample.model_dump(include=_QUESTION | {"scores", "error"})
            run.record(*marks(run.model, self._task, [logged], self._design.responses))

    async def sample_abandoned(self, sample: Sample, epoch: int) -> None:
        if epoch == 1:
            run = self.run()
            run.record(LoggedMark(run.model, self._task, str(sample.id), None, None))
