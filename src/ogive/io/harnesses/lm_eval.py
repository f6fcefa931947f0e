"""lm-evaluation-harness's `--log_samples`: one file per task, and one row per item and filter."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from ogive.io.harnesses.marks import LoggedMark, chosen, json_lines, right_or_wrong, short_digest
from ogive.io.problems import within
from ogive.irt.coding import Coding

#: A second download has " (1)" before its extension.
_NAME = re.compile(
    r"samples_(?P<task>.+)_(?P<time>\d{4}-\d\d-\d\dT[\d.-]+)( .*)?\.jsonl", re.IGNORECASE
)
#: A row's other keys are metrics. Older versions do not list them.
_FIELDS = re.compile(r"doc|doc_id|target|arguments|(filtered_)?resps|filter|\w+_hash")


def matches(path: Path) -> bool:
    return _NAME.fullmatch(path.name) is not None


def read(path: Path, coding: Coding) -> Iterator[LoggedMark]:
    name = _NAME.fullmatch(path.name)
    assert name is not None
    if not coding.tasks or name["task"] in coding.tasks:
        model = _model(path.absolute().parent, name["time"])
        yield from marks(model, name["task"], json_lines(path), coding)


def marks(
    model: str, task: str, rows: Iterable[dict[str, Any]], coding: Coding
) -> Iterator[LoggedMark]:
    """From a task's rows, in a file or as `lm_eval.evaluate` returns them."""
    by_filter: dict[str, list[tuple[str, str | None, dict[str, Any]]]] = {}
    for row in rows:
        names = row.get("metrics") or [name for name in row if not _FIELDS.fullmatch(name)]
        digest = short_digest(row["doc_hash"]) if "doc_hash" in row else None
        scores = {name: row.get(name) for name in names}
        by_filter.setdefault(row.get("filter", "none"), []).append(
            (str(row["doc_id"]), digest, scores)
        )
    if not by_filter:
        return
    # A filter that is named for some tasks does not concern those that have none.
    named = () if list(by_filter) == ["none"] else coding.filter
    kept = by_filter[chosen("filter", by_filter, named)]
    metrics = dict.fromkeys(name for *_, scores in kept for name in scores)
    metric = chosen("metric", metrics, coding.metric)
    for sample, digest, scores in kept:
        with within(f"doc_id {sample}"):
            response = right_or_wrong(scores.get(metric), coding)
        yield LoggedMark(model, task, sample, digest, response)


def with_revision(model: str, arguments: Any) -> str:
    """Checkpoints share a name, and differ in their revision."""
    if isinstance(arguments, str):
        arguments = dict(re.findall(r"(\w+)=([^,]*)", arguments))
    revision = (arguments or {}).get("revision", "main")
    return model if revision == "main" else f"{model}@{revision}"


def _model(folder: Path, time: str) -> str:
    """Rows do not name it. The results of the same run do, and so does the folder."""
    results = next(folder.glob(f"*_{time}.json"), None)
    named = results and _model_in(results, results.stat().st_mtime_ns)
    return named or folder.name.replace("__", "/")


@lru_cache(1)  # A run's subtasks share one large file.
def _model_in(results: Path, modified: int) -> str | None:
    run = json.loads(results.read_bytes())
    name = run.get("model_name")
    return with_revision(name, run.get("config", {}).get("model_args")) if name else None
