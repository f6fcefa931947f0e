"""Inspect's logs: a `.json` file, or an `.eval` archive with one member per sample and epoch."""

import hashlib
import json
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ogive._core.errors import InputError
from ogive.io.harnesses.marks import LoggedMark, chosen, right_or_wrong, short_digest
from ogive.io.problems import within
from ogive.irt.coding import Coding

_JSON_START = re.compile(rb'\s*\{\s*"version"\s*:\s*\d+\s*,\s*"status"\s*:\s*"\w+"\s*,\s*"eval"')
_KEPT = ("id", "epoch", "input", "choices", "target", "scores", "error")


def matches(path: Path) -> bool:
    if path.suffix != ".json":
        return path.suffix == ".eval"
    with path.open("rb") as file:
        return _JSON_START.match(file.read(200)) is not None


def read(path: Path, coding: Coding) -> Iterator[LoggedMark]:
    log = _archive(path) if path.suffix == ".eval" else json.loads(path.read_bytes())
    task, samples = task_name(log["eval"]["task"]), log.get("samples") or []
    if samples and (not coding.tasks or task in coding.tasks):
        epochs = sorted({sample["epoch"] for sample in samples})
        named = [str(coding.epoch)] if coding.epoch and epochs != [1] else []
        epoch = int(chosen("epoch", list(map(str, epochs)), named))
        samples = [sample for sample in samples if sample["epoch"] == epoch]
        yield from marks(log["eval"]["model"], task, samples, coding)


def marks(
    model: str, task: str, samples: Iterable[dict[str, Any]], coding: Coding
) -> Iterator[LoggedMark]:
    """From one epoch's samples, as they are logged."""
    samples = list(samples)
    scorers = dict.fromkeys(name for sample in samples for name in sample.get("scores") or ())
    scorer = chosen("scorer", scorers, coding.scorer) if scorers else None
    for sample in samples:
        score = None if sample.get("error") else (sample.get("scores") or {}).get(scorer)
        value = score.get("value") if score else None
        with within(f"sample {sample['id']}"):
            if isinstance(value, dict):
                value = value[chosen("metric", value, coding.metric)]
            response = right_or_wrong(value, coding)
        yield LoggedMark(model, task, str(sample["id"]), digest(sample), response)


def task_name(name: str) -> str:
    """Without its package, so that a task is the same however it was installed."""
    return name.rpartition("/")[2]


def digest(sample: dict[str, Any]) -> str:
    """A hash of the question's text and its answer, whatever the order of its choices."""
    choices, target = sample.get("choices") or [], sample["target"]
    lettered = {chr(ord("A") + at): choice for at, choice in enumerate(choices)}
    targets = [
        lettered.get(each, each) for each in ([target] if isinstance(target, str) else target)
    ]
    content = [_text(sample["input"]), sorted(choices), sorted(targets)]
    return short_digest(hashlib.sha256(json.dumps(content).encode()).hexdigest())


def _text(content: Any) -> str:
    """Of a prompt, of messages, or of the parts of one."""
    if isinstance(content, dict):
        return _text(content.get("content") or content.get("text") or "")
    return content if isinstance(content, str) else "\n".join(map(_text, content))


def _archive(path: Path) -> dict[str, Any]:
    if sys.version_info >= (3, 14):
        import zipfile

        from compression.zstd import ZstdError
    else:
        from backports.zstd import ZstdError, zipfile

    try:
        with zipfile.ZipFile(path) as archive:
            names = dict.fromkeys(archive.namelist())  # A sample that was run again is there twice.
            # A run that was interrupted has no header.
            header = "header.json" if "header.json" in names else "_journal/start.json"
            members = (name for name in names if re.fullmatch(r"samples/.*\.json", name))
            samples = (json.loads(archive.read(name)) for name in members)
            kept = [{key: sample.get(key) for key in _KEPT} for sample in samples]
            return {"eval": json.loads(archive.read(header))["eval"], "samples": kept}
    except (zipfile.BadZipFile, ZstdError, EOFError):
        raise InputError("this is not a whole Inspect log. Was it cut short?") from None
