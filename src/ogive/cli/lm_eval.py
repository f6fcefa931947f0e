"""`ogive lm-eval`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from ogive.cli import options
from ogive.cli.terminal import show, tell

if TYPE_CHECKING:
    from ogive.engine.session import Session


def lm_eval(
    context: Context,
    design: options.DesignOrBank,
    model: Annotated[str, Option("--model", help="lm-eval's kind of model, such as hf or vllm.")],
    out: Annotated[Path, Option("--out", "-o", help="The folder that keeps each model's marks.")],
    model_args: Annotated[str, Option(help="As for lm-eval: pretrained=org/model,….")] = "",
    name: Annotated[str | None, Option(help="The model's name, if not as in --model-args.")] = None,
    tasks: Annotated[
        list[str] | None, Option(help="Tasks or groups; by default the bank's.")
    ] = None,
    margin: Annotated[float | None, Option(help="Stop at this margin; 0.03 is ±3 points.")] = None,
    max_items: Annotated[int | None, Option(help="Stop after this many items.")] = None,
    batch: Annotated[int, Option(help="How many items to choose at a time.")] = 1,
    include_path: Annotated[Path | None, Option(help="A folder of your own tasks.")] = None,
    num_fewshot: Annotated[int | None, Option(help="As for lm-eval.")] = None,
    apply_chat_template: Annotated[bool, Option(help="As for lm-eval.")] = False,
    system_instruction: Annotated[str | None, Option(help="As for lm-eval.")] = None,
    confirm_run_unsafe_code: Annotated[bool, Option(help="As for lm-eval.")] = False,
    metric: options.Metric = None,
    filter: options.Filter = None,
    pass_mark: options.PassMark = None,
) -> None:
    """Evaluate a language model with lm-evaluation-harness, on the chosen items only."""
    from ogive._core.extras import require

    require("lm-eval", "ogive lm-eval")
    from ogive.estimation.accuracy import CAUTIONS
    from ogive.integrations.lm_eval import evaluate
    from ogive.io.designs import read_design_or_bank

    # Here --model and --tasks are the harness's, and no settings of the design.
    marking = {
        k: v
        for k, v in options.overrides(context).items()
        if k not in ("bank.model", "responses.tasks")
    }
    session = evaluate(
        read_design_or_bank(design, marking),
        model,
        out,
        model_args=model_args,
        name=name,
        margin=margin,
        max_items=max_items,
        batch=batch,
        include_path=include_path,
        num_fewshot=num_fewshot,
        apply_chat_template=apply_chat_template,
        system_instruction=system_instruction,
        confirm_run_unsafe_code=confirm_run_unsafe_code,
        progress=lambda so_far: tell(f"After {len(so_far.answers):,}: {_accuracy(so_far)}"),
        **options.given(tasks=tasks),
    )
    chosen, given = session.design, len(session.answers)
    show(f"Stopped ({session.stop_reason}) after {given:,} of {len(chosen.bank):,} items.")
    show(f"Accuracy: {_accuracy(session)}")
    for subtask in chosen.accuracy.subtasks:
        show(f"  {subtask}: {_accuracy(session, f'_{subtask}')}")
    if caution := session.report["accuracy_caution"]:
        show(f"This is in doubt: {CAUTIONS[caution]}.")


def _accuracy(session: "Session", suffix: str = "") -> str:
    share, lower, upper = (
        session.report[f"accuracy{end}{suffix}"] for end in ("", "_lower", "_upper")
    )
    return f"{share:.3f} ({session.design.report.level:.0%} interval {lower:.3f} to {upper:.3f})"
