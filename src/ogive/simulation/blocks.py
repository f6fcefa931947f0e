"""Running many tests, a block at a time."""

from collections.abc import Generator, Iterator
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from itertools import starmap

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.workers import cores, in_order
from ogive.cohort import Cohort
from ogive.engine import step
from ogive.engine.decisions import Decider, Ending
from ogive.engine.design import Design
from ogive.engine.examinees import Examinees
from ogive.engine.scores import scores_under
from ogive.simulation.serialization import PackedDesign
from ogive.simulation.study import Study
from ogive.simulation.trace import Tracer


def run_block(design: Design, chances: Floats | None, examinees: Examinees) -> Study:
    """Take everyone through their test together, setting each aside as it ends."""
    theta = examinees.true_theta()
    allowed, respond, doubtful = examinees.behaviour(design, theta)
    cohort = examinees.begin(design, allowed, chances)
    tracer = Tracer(theta)
    # In a replay it is the person's answers that run out, and not the bank.
    unfinished = (
        *design.stopping.cut_short,
        *["bank_exhausted"] * (examinees.recorded is not None),
    )
    finishes = np.array([reason not in unfinished for reason in design.stop_reasons])

    def outcome(ended: Cohort, reasons: Ints) -> Study:
        found, (items, responses) = (
            step.reported_estimates(design, ended, design.final),
            ended.filled,
        )
        skips = None if doubtful is None else doubtful[ended.rows[:, None], items]
        return Study(
            design,
            examinees.seed,
            examinees.recorded is not None,
            examinees.numbers.start + ended.rows,
            theta[ended.rows],
            scores_under(design, ended, design.final, found, Ending(finishes[reasons], skips)),
            items,
            responses,
            reasons,
            design.exposure.band_of(ended.theta),
            ended.notes,
        )

    parts = list(starmap(outcome, step.run_tests(design, cohort, respond, tracer.record)))
    study = Study.join(parts)
    study = study.take(np.argsort(study.numbers)) if len(parts) > 1 else study
    study.trace = tracer.trace()
    if design.classifier and examinees.recorded and (blanks := examinees.recorded.if_skipped):
        other = run_block(design, chances, replace(examinees, recorded=blanks)).scores.report
        decider = Decider(design, design.classifier)
        study.scores.report = decider.allowing_for_blanks(study.scores.report, other)
    return study


def run_blocks(
    design: Design,
    examinees: Examinees,
    executor: Executor | None = None,
    workers: int | None = None,
) -> Generator[Study, None, None]:
    """The study in consecutive blocks. No result depends on the executor or on their size.

    `workers` is how many tasks the executor runs at once, if that is not this machine's cores.
    """
    packed_design, sharing = PackedDesign(design), workers or cores()

    def run(rows: range, chances: Floats | None) -> Iterator[Study]:
        parts = examinees.blocks(design, rows, sharing)
        for block in in_order(
            partial(_run_task, packed_design, chances), parts, executor, 4 * sharing
        ):
            block.design = design
            yield block

    if not design.exposure.follows_counts:
        yield from run(range(len(examinees)), design.fixed_chances)
        return
    counts, done = design.exposure_counts(), 0
    offered = np.zeros(counts.given.shape)
    while done < len(examinees):
        size = design.exposure.next_round(done, len(examinees))
        # Nobody can make up for the last round, so it does not count on an item being passed over.
        is_last, before = done + size == len(examinees), counts.examinees.copy()
        chances = design.exposure.chances(counts, size, None if is_last else offered)
        for block in run(range(done, done + size), chances):
            counts.add(block.bands, block.items)
            yield block
        offered += (counts.examinees - before)[:, None] * chances
        done += size


def _run_task(packed_design: PackedDesign, chances: Floats | None, examinees: Examinees) -> Study:
    block = run_block(packed_design.design, chances, examinees)
    del block.design  # It need not travel back.
    return block
