"""`ogive score` on a small file, warm and on first use, against importing numba and polars."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import WORKLOADS, seconds


def run():
    with TemporaryDirectory() as folder:
        answers = Path(folder) / "answers.csv"
        answers.write_text("id,i0001,i0002,i0003\np1,1,0,1\np2,0,0,1\np3,1,1,1\n")
        environment = os.environ | {"NUMBA_CACHE_DIR": folder}

        def python(*arguments):
            command = [sys.executable, *map(str, arguments)]
            return lambda: subprocess.run(command, env=environment, check=True, capture_output=True)

        score = python("-m", "ogive", "score", WORKLOADS / "one_trait_3pl.csv", answers)
        bare = seconds(python("-c", "import numba, polars"), 5)
        first, warm = seconds(score, 1), seconds(score, 5)
    return [
        ("`ogive score`, warm, against the two imports", 60 / warm, 60 / bare, "runs/min", 1 / 3),
        ("`ogive score`, first run, against them", 60 / first, 60 / bare, "runs/min", 1 / 30),
    ]
