"""`ogive explain`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ogive._core.errors import InputError
from ogive.cli.terminal import show, show_table

if TYPE_CHECKING:
    from ogive.engine.explain import Estimation, Step

_ANSWERS = "ITEM=RESPONSE, or just a response to the chosen item; separate with commas or spaces."


def explain(
    design: Annotated[Path, Argument(metavar="DESIGN", help="A design file.")],
    answers: Annotated[list[str] | None, Argument(metavar="[ANSWER]...", help=_ANSWERS)] = None,
    top: Annotated[int, Option(min=1, help="How many candidates to show.")] = 5,
    start: Annotated[str | None, Option(help="Where Fisher scoring starts, such as 0,0,0.")] = None,
    seed: Annotated[int, Option(help="The seed of the session to explain.")] = 0,
    json: Annotated[bool, Option("--json", help="Print JSON instead of tables.")] = False,
) -> None:
    """Show why each item is chosen, how each estimate is reached, and why the test stops."""
    from ogive.engine.explain import explain
    from ogive.io.designs import read_design

    chosen = read_design(design)
    parts = [part.rpartition("=") for text in answers or () for part in text.split(",")]
    given = [(item.strip(), response) if item else response for item, _, response in parts]
    try:
        first = [float(value) for value in start.split(",")] if start else None
    except ValueError:
        raise InputError(
            f"--start is {start!r}, but must be numbers separated by commas."
        ) from None
    found = explain(chosen, given, seed=seed, top=top, start=first)
    if json:
        print(found.to_json())
        return
    show(f"Criterion {found.criterion}; traits {', '.join(found.traits)}.")
    for step in found.steps:
        _show_step(step)
    if found.final:
        show("\nFinal score")
        _show_estimation(found.final)


def _show_step(step: "Step") -> None:
    show(f"\nStep {step.number}: {step.eligible} eligible items")
    rows = (
        [c.item, f"{c.merit:.6g}", f"{c.value:.6g}", "chosen" * (c.item == step.chosen)]
        for c in step.candidates
    )
    show_table(["item", "merit", "value", ""], rows)
    if step.estimation:
        outcome = "not answered" if step.response is None else f"scored {step.response}"
        instead = "" if step.item == step.chosen else f", in place of {step.chosen}"
        show(f"Item {step.item} was given{instead}, and {outcome}.")
        _show_estimation(step.estimation)
    show(step.why)


def _show_estimation(found: "Estimation") -> None:
    if found.iterations:
        rows = (
            [
                str(number),
                _numbers(it.theta),
                _numbers(it.gradient),
                "\n".join(map(_numbers, it.information)),
                _numbers(it.step or ()),
            ]
            for number, it in enumerate(found.iterations)
        )
        show_table(["", "theta", "gradient", "information", "step"], rows)
    over = found.quadrature and f" on a {found.quadrature.rule} of {found.quadrature.nodes:,} nodes"
    result = f"theta {_numbers(found.theta)}, se {_numbers(found.se)} ({found.status})"
    show(f"{found.method.upper()}{over or ''}: {result}.")


def _numbers(values: Sequence[float]) -> str:
    return " ".join(f"{value:.4f}" for value in values)
