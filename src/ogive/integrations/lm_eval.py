"""Running only the chosen documents of lm-evaluation-harness's tasks."""

import json
import os
import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import lm_eval
import numpy as np
from lm_eval.api.registry import get_model
from lm_eval.tasks import TaskManager
from lm_eval.utils import handle_non_serializable, hash_string, simple_parse_args_string

from ogive._core.errors import InputError
from ogive.engine.session import Session
from ogive.integrations.runs import (
    AdaptiveRun,
    DesignSource,
    check_batch,
    evaluation_design,
    for_tasks,
)
from ogive.io.harnesses.lm_eval import marks, with_revision
from ogive.io.harnesses.marks import item_id, short_digest
from ogive.io.problems import within
from ogive.irt.coding import TASK

#: The arguments that name a model, in the harness's order of preference.
_NAMES = ("peft", "delta", "pretrained", "model", "path", "engine")
#: The harness's own defaults. Some tasks shuffle their choices as they load.
_PYTHON_SEED, _SEED = 0, 1234


def evaluate(
    design: DesignSource,
    model: Any,
    folder: str | os.PathLike[str],
    *,
    model_args: str = "",
    name: str | None = None,
    tasks: Sequence[str] = (),
    margin: float | None = None,
    max_items: int | None = None,
    batch: int = 1,
    include_path: str | os.PathLike[str] | None = None,
    num_fewshot: int | None = None,
    apply_chat_template: bool = False,
    system_instruction: str | None = None,
    confirm_run_unsafe_code: bool = False,
    progress: Callable[[Session], object] | None = None,
) -> Session:
    """Give a model an adaptive test on lm-eval's tasks.

    Parameters
    ----------
    design : Design or path
        As `calibrate` wrote it from these tasks' samples.
    model : str or lm_eval.api.model.LM
        A kind of model, such as "hf", or one that is loaded already.
    folder : path
        Where the model's marks are kept. A run goes on from those that it finds there.
    model_args : str
        As for the harness, such as "pretrained=org/model,device=cpu".
    name : str, optional
        What to call the model in `folder`. It is required unless `model_args` names it.
    tasks : list of str
        Tasks or groups. By default, all that the bank has items of.
    margin : float, optional
        Stop once the interval reaches no further than this either side. It is 0.03 if neither
        `max_items` nor the design says when to stop.
    max_items : int, optional
        Stop after this many documents.
    batch : int
        How many documents to choose at a time.
    include_path, num_fewshot, apply_chat_template, system_instruction, confirm_run_unsafe_code
        As for the harness.
    progress : function, optional
        Called with the test so far after each batch.

    Returns
    -------
    Session
        The finished test. Its `report` has the accuracy.
    """
    check_batch(batch)
    design, arguments = (
        evaluation_design(design, margin, max_items),
        simple_parse_args_string(model_args),
    )
    bank = design.bank
    name = name or model_name(model_args)
    tasks = tasks or [str(each) for each in dict.fromkeys(bank.attributes.get(TASK, ())) if each]
    loaded = _load(
        tasks,
        TaskManager(include_path=include_path and str(include_path), metadata=arguments),
        num_fewshot,
    )
    documents, digests = {}, {}
    for task, each in loaded.items():
        for document, content in enumerate(each.eval_docs):
            item = item_id(task, str(document), bank)
            documents[item], digests[item] = (task, document), _digest(content)
    prompts = {"apply_chat_template": apply_chat_template, "system_instruction": system_instruction}
    setup = arguments | prompts | {"num_fewshot": num_fewshot}
    run = AdaptiveRun(for_tasks(design, loaded, digests), Path(folder), name, loaded, setup)
    while items := run.next_items(batch):
        if isinstance(model, str):  # Loaded late, as a test that is over needs no model.
            model = _model(model, arguments, batch)
        samples: dict[str, list[int]] = {}
        # The harness runs documents in the data's order, but labels them in the list's.
        for task, document in sorted(documents[item] for item in items):
            samples.setdefault(task, []).append(document)
        results = lm_eval.evaluate(
            model,
            {"tasks": {task: loaded[task] for task in samples}},  # Any other would run in full.
            samples=samples,
            bootstrap_iters=0,
            fewshot_as_multiturn=apply_chat_template,
            confirm_run_unsafe_code=confirm_run_unsafe_code,
            **prompts,
        )
        for task, rows in results["samples"].items():
            with within(task):
                for mark in marks(name, task, rows, design.responses):
                    run.record(mark)
        if progress:
            progress(run.session)
    return run.session


def model_name(model_args: str) -> str:
    """As the harness's own logs would have it."""
    arguments = simple_parse_args_string(model_args)
    for key in filter(arguments.get, _NAMES):
        return with_revision(str(arguments[key]), arguments)
    raise InputError("the model's arguments do not name it, so give it a name with --name.")


def _load(names: Sequence[str], manager: Any, num_fewshot: int | None) -> dict[str, Any]:
    """The tasks, with groups unfolded, set up as a full run would have them."""
    if not names:
        raise InputError("the bank does not say which tasks its items are of. Give --tasks.")
    for name in sorted(set(names) - set(manager.all_tasks)):
        raise InputError(f"lm-eval has no task {name!r}. For your own, give --include-path.")
    random.seed(_PYTHON_SEED)
    np.random.seed(_SEED)
    tasks: dict[str, Any] = manager.load(list(names))["tasks"]
    for task in tasks.values():
        own = task.get_config("num_fewshot")
        shots = own if own == 0 or num_fewshot is None else num_fewshot
        task.set_config("num_fewshot", shots or 0)
        task.set_fewshot_seed(_SEED)
    return tasks


def _digest(document: dict[str, Any]) -> str:
    """From the `doc_hash` that the harness would log for it."""
    text = json.dumps(document, indent=2, default=handle_non_serializable, ensure_ascii=False)
    return short_digest(hash_string(text))


def _model(kind: str, arguments: dict[str, Any], batch: int) -> Any:
    try:
        model_class = get_model(kind)
    except (KeyError, ValueError, ImportError) as error:
        raise InputError(f"lm-eval cannot load the model {kind!r}: {error}") from None
    return model_class.create_from_arg_obj({"batch_size": batch} | arguments)
