"""Options that several commands share, and the settings that they stand for."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

DesignOrBank = Annotated[
    Path, Argument(metavar="DESIGN_OR_BANK", help="A design file (.toml), or an item bank.")
]
TableOut = Annotated[
    Path | None,
    Option("--out", "-o", help="A .csv, .tsv, .xlsx or .parquet file; by default standard output."),
]
Method = Annotated[str | None, Option("--method", help="eap, map, mle or wle.")]

Scaling = Annotated[
    float | None,
    Option("--D", "-D", help="The constant that the bank's parameters assume: 1, or often 1.702."),
]
BankLayout = Annotated[
    str | None,
    Option("--layout", help="The bank's layout, if its header is ambiguous: catr, mirt, …"),
]
BankModel = Annotated[
    str | None,
    Option("--model", help="The model, where the bank does not say: graded, partial_credit, …"),
]

ResponsesLayout = Annotated[
    str | None, Option("--responses-layout", help="wide, long, headerless or jsonl.")
]
IdColumn = Annotated[str | None, Option("--id", help="The column that names each person.")]
Extras = Annotated[
    list[str] | None, Option("--extras", help="Columns that are not items, such as group,time_*.")
]
Missing = Annotated[
    list[str] | None, Option("--missing", help="Codes for an item that was not given: 9,-99.")
]
Skipped = Annotated[
    list[str] | None,
    Option("--skipped", help="Codes for an item that was given and skipped; NA for any blank."),
]
Lowest = Annotated[int | None, Option("--lowest", help="The lowest code, if it is not 0.")]
Highest = Annotated[
    int | None, Option("--highest", help="The highest code, where no bank gives the categories.")
]
Reversed = Annotated[
    list[str] | None, Option("--reversed", help="Reverse-scored items, such as A1,C4.")
]
Key = Annotated[
    Path | None, Option("--key", help="A table of each item's correct option: id, key.")
]
Choices = Annotated[
    list[str] | None, Option("--choices", help="Every choice that keyed items offer: A,B,C,D.")
]
Recorded = Annotated[
    str | None,
    Option("--recorded", help="What is recorded for keyed items: marks, choices or texts."),
]
Unkeyed = Annotated[
    list[str] | None, Option("--unkeyed", help="Items meant to have no key, such as L01,mood_*.")
]

Tasks = Annotated[
    list[str] | None, Option("--tasks", help="In a harness's logs: the tasks to read.")
]
Metric = Annotated[
    list[str] | None, Option("--metric", help="In logs: the metric, such as acc_norm,exact_match.")
]
Filter = Annotated[list[str] | None, Option("--filter", help="In lm-eval's logs: the filter.")]
Scorer = Annotated[list[str] | None, Option("--scorer", help="In Inspect's logs: the scorer.")]
Epoch = Annotated[int | None, Option("--epoch", help="In Inspect's logs: the epoch, from 1.")]
PassMark = Annotated[
    float | None, Option("--pass-mark", help="In logs: the least score that counts as right.")
]

#: The setting that each option stands for, by the name of its parameter.
_SETTINGS = {
    **{name: f"bank.{name}" for name in ("D", "layout", "model")},
    **{name: f"responses.{name}" for name in ("id", "extras", "missing", "lowest", "highest")},
    **{name: f"responses.{name}" for name in ("reversed", "key", "choices", "recorded", "unkeyed")},
    **{name: f"responses.{name}" for name in ("tasks", "metric", "filter", "scorer", "epoch")},
    "pass_mark": "responses.pass_mark",
    "skipped": "responses.skipped",
    "responses_layout": "responses.layout",
}


def given(**options: Any) -> dict[str, Any]:
    """The options that were given, as a table of settings. Lists may be repeated or use commas."""
    return {name: _setting(value) for name, value in options.items() if value not in (None, ())}


def _setting(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [part.strip() for text in value for part in text.split(",") if part.strip()]
    return str(value) if isinstance(value, Path) else value


def overrides(context: Context) -> dict[str, Any]:
    """The dotted design settings that a command's shared options stand for, by their names."""
    values = given(**{name: context.params.get(name) for name in _SETTINGS})
    if "key" in values:
        # A design's own paths are relative to its file, but this one is relative to the user.
        values["key"] = str(Path(values["key"]).absolute())
    return {_SETTINGS[name]: value for name, value in values.items()}
