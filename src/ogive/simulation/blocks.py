"""Running many tests, a block at a time."""

from collections.abc import Generator, Iterator
from concurrent.futures import Executor
from functools import partial

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.workers import cores, in_order, spans, stop_if_abandoned
from ogive.cohort import Cohort
from ogive.engine import step
from ogive.engine.decisions import Ending
from ogive.engine.design import Design
from ogive.rules.constraints.exposure import block_after
from ogive.simulation.examinees import Examinees
from ogive.simulation.serialization import Parcel
from ogive.simulation.study import Study
from ogive.simulation.trace import Tracer

_LARGEST_BLOCK = 4096


def run_block(design: Design, chances: Floats | None, examinees: Examinees) -> Study:
    """Take everyone through their test together, setting each aside as it ends."""
    theta = examinees.true_theta()
    allowed, answer, doubtful = examinees.behaviour(design, theta)
    cohort = step.begin(design, examinees.keys(), examinees.prior, allowed, chances)
    parts: list[Study] = []
    tracer = Tracer(theta)
    # In a replay it is the person's answers that run out, and not the bank.
    unfinished = (*step.CUT_SHORT, *["bank_exhausted"] * (examinees.recorded is not None))
    finishes = np.array([reason not in unfinished for reason in design.stop_reasons])

    def outcome(ended: Cohort, reasons: Ints) -> Study:
        found, (items, responses) = step.estimates(design, ended, design.final), ended.filled
        skips = None if doubtful is None else doubtful[ended.rows[:, None], items]
        return Study(
            design,
            examinees.seed,
            examinees.recorded is not None,
            examinees.numbers.start + ended.rows,
            theta[ended.rows],
            design.scores(ended, design.final, found, Ending(finishes[reasons], skips)),
            items,
            responses,
            reasons,
            design.exposure.band_of(ended.theta),
            ended.notes,
        )

    while True:
        stop_if_abandoned()
        tracer.record(cohort)
        reasons = step.verdicts(design, cohort)
        done = np.flatnonzero(reasons != step.GOES_ON)
        if len(done) == len(cohort):
            study = Study.join([*parts, outcome(cohort, reasons)])
            study = study.take(np.argsort(study.numbers)) if parts else study
            study.trace = tracer.trace()
            return study
        if len(done):
            parts.append(outcome(cohort.take(done), reasons[done]))
            cohort = cohort.take(np.flatnonzero(reasons == step.GOES_ON))
        items = step.choose(design, cohort)
        step.absorb(design, cohort, items, answer(cohort, items))
        if design.durations is not None:
            cohort.seconds += design.durations[items]


def run_blocks(
    design: Design,
    examinees: Examinees,
    executor: Executor | None = None,
    workers: int | None = None,
) -> Generator[Study, None, None]:
    """The study in consecutive blocks. No result depends on the executor or on their size.

    `workers` is how many tasks the executor runs at once, if that is not this machine's cores.
    """
    parcel, sharing = Parcel(design), workers or cores()

    def run(rows: range, chances: Floats | None) -> Iterator[Study]:
        size = _block_size(design, -(-len(rows) // sharing))
        parts = map(examinees.part, spans(rows.start, rows.stop, size))
        for block in in_order(partial(_run_task, parcel, chances), parts, executor, 4 * sharing):
            block.design = design
            yield block

    if not design.exposure.follows_counts:
        yield from run(range(len(examinees)), design.fixed_chances)
        return
    counts, done = design.exposure_counts(), 0
    while done < len(examinees):
        size = min(block_after(done), len(examinees) - done)
        for block in run(range(done, done + size), design.exposure.chances(counts, size)):
            counts.add(block.bands, block.items)
            yield block
        done += size


def _run_task(parcel: Parcel, chances: Floats | None, examinees: Examinees) -> Study:
    block = run_block(parcel.design, chances, examinees)
    del block.design  # It need not travel back.
    return block


def _block_size(design: Design, share: int) -> int:
    """Large enough to spread Python's overhead, and small enough to stay in cache and share out."""
    bank = design.bank
    cheap = len(bank.traits) == 1 and not design.blueprint
    searched = cheap and design.criterion.searches
    cells = 2**23 if searched else 2**19 // (bank.intercepts.shape[1] + 1)
    fewest = 8 if design.blueprint else 1024 if searched else 64
    return max(1, min(_LARGEST_BLOCK, cells // len(bank), max(fewest, share)))
