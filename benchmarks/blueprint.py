"""Shadow tests on two published pools, beside solving the integer program afresh at each step.

Both run on one thread, in the same engine, with the same rows, objective and gap. Errors are
compared on the same simulees, who answer any item alike under both.
"""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import tomli_w

import ogive
from ogive._core.arrays import Ints, Mask
from ogive.assembly import blueprint as model
from ogive.assembly.objective import ONE_ITEM
from ogive.assembly.solver.highs import Highs
from ogive.assembly.solver.program import Goal, Program
from ogive.assembly.solver.search import maximise

REAL = Path(os.environ.get("OGIVE_REAL_DATA", Path(__file__).parents[2] / "shared" / "real"))
#: Each pool's simulees for Ogive and for the baseline, and the target ratio of their speeds.
POOLS = {"science_1000": (300, 40, 30.0), "reading_303": (100, 20, 5.0)}


def pool_design(pool: str) -> ogive.Design:
    tables = {"constraints": "constraints", "attributes": "itemattrib", "passages": "stimattrib"}
    files = {key: REAL.resolve() / f"{name}_{pool}.csv" for key, name in tables.items()}
    content = {key: str(file) for key, file in files.items() if file.exists()}
    bank = {"file": str(REAL.resolve() / f"itempool_{pool}.csv")}
    with TemporaryDirectory() as folder:
        path = Path(folder, "design.toml")
        path.write_text(tomli_w.dumps({"bank": bank, "content": content | {"time_limit": 600}}))
        return ogive.read_design(path)


def solve_afresh(
    program: Program, must: Mask, may: Mask, equivalents: Ints, goal: Goal
) -> Mask | None:
    if goal.gap == ONE_ITEM:  # The baseline does not pay for Ogive's check that a test can begin.
        return maximise(program, must, may, equivalents, goal)
    solver = Highs(mip_rel_gap=0.0, mip_abs_gap=goal.gap)
    solver.load(program, goal.objective, whole=True)
    solver.bound(must, may)
    x = solver.solve(goal.deadline)
    return None if x is None else x > 0.5


def timed(design: ogive.Design, examinees: int) -> tuple[float, ogive.Study]:
    """Tests per second of processor time, and the study."""
    with ThreadPoolExecutor(1) as thread:
        start = time.process_time()
        study = ogive.simulate(design, examinees, seed=1, executor=thread)
        return examinees / (time.process_time() - start), study


def precision(study: ogive.Study, examinees: int) -> float:
    return float(np.mean((study.theta - study.true_theta)[:examinees] ** 2) ** -0.5)


def run() -> list[tuple[str, float, float, str, float]]:
    """Rows of (name, ours, theirs, unit, target ratio of ours to theirs)."""
    if not REAL.is_dir():
        raise FileNotFoundError("the published pools are absent; set OGIVE_REAL_DATA to them")
    rows = []
    for pool, (many, few, target) in POOLS.items():
        timed(pool_design(pool), 2)  # Compiles, and leaves no solves for the timed design to share.
        ours, our_study = timed(pool_design(pool), many)
        design = pool_design(pool)
        with patch.object(model, "maximise", solve_afresh), patch.object(model, "KEPT_SOLVES", 0):
            theirs, their_study = timed(design, few)
        name = f"Shadow tests, {pool.partition('_')[0]} pool"
        precisions = precision(our_study, few), precision(their_study, few)
        rows.append((name, ours, theirs, "tests/s", target))
        rows.append((f"{name}: precision", *precisions, "1/RMSE", 1 / 1.01))
    return rows


if __name__ == "__main__":
    for name, ours, theirs, unit, target in run():
        print(
            f"{name}: {ours:.4g} v {theirs:.4g} {unit}, {ours / theirs:.4g}× (target {target:.3g})"
        )
