"""What a row of the benchmark is, and how it is measured. Each `*_jobs.py` lists its rows as `JOBS`:

    Job(
        "`predict`", write_patients, 1_000_000, "rows",      # write_patients(folder, size) makes the input
        command="predict model.json new.csv --out risks.csv",
        work="c2m.predict('model.json', 'new.csv')",         # `c2m`, `np` and `pl` are imported
        peer=Peer("R `predict`", "R", setup="fit <- readRDS('fit')", work="predict(fit, read.csv('new.csv'))"),
    )

Commands and statements run in a fresh copy of the input's folder, with an empty cache. `setup` is not timed.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from stopwatch import fresh_copy

HERE = Path(__file__).resolve().parent
SHARED = HERE.parents[1] / "shared"
COMMAND = (sys.executable, "-m", "chart2model")
IMPORTS = "import chart2model as c2m, numpy as np, polars as pl\n"
# Idle BLAS threads spin, which would count against a peer.
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "R_RANGER_NUM_THREADS"), "1")


@dataclass(frozen=True)
class Peer:
    name: str
    runs_in: Literal["R", "Python", "PEER_PYTHON"]  # the last is an environment with the peers that we do not install
    work: str
    setup: str = ""
    slow: bool = False  # compared on a tenth of the large input


@dataclass(frozen=True)
class Job:
    name: str
    make: Callable[[Path, int], object]
    large: int  # 0 for a job that has no size
    unit: str = "rows"
    command: str = ""
    work: str = ""
    setup: str = ""
    peer: Peer | None = None
    small: int = 0  # by default a hundredth of the large input


@dataclass(frozen=True)
class Timing:
    cpu: float
    wall: float


@dataclass(frozen=True)
class Finished:
    cpu: float
    megabytes: float  # the peak of the largest process
    output: str


def finished(*command: object, environment: dict[str, str] | None = None) -> Finished:
    with tempfile.TemporaryFile("w+") as errors:
        words, variables = list(map(str, command)), os.environ | {"PYTHONPATH": str(HERE)} | (environment or {})
        process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=errors, text=True, env=variables)
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            raise RuntimeError(f"{shlex.join(words)} failed:\n{errors.read()[-3000:]}")
    return Finished(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output)


def command_on(job: Job, folder: Path) -> Finished:
    with fresh_copy(folder):
        return finished(*COMMAND, *shlex.split(job.command))


def library_on(job: Job, *folders: Path, one_core: bool = False) -> tuple[list[Timing], float]:
    """A timing for each folder after the first, and the peak memory."""
    pinned = ("taskset", "-c", min(os.sched_getaffinity(0))) if one_core else ()
    done = finished(*pinned, sys.executable, HERE / "stopwatch.py", IMPORTS + job.setup, job.work, *folders)
    return _timings(done), done.megabytes


def peer_on(peer: Peer, *folders: Path) -> list[Timing]:
    if peer.runs_in != "R":
        python = os.environ["PEER_PYTHON"] if peer.runs_in == "PEER_PYTHON" else sys.executable
        return _timings(
            finished(python, HERE / "stopwatch.py", peer.setup, peer.work, *folders, environment=ONE_THREAD)
        )
    setup, work = folders[0].with_name("setup.R"), folders[0].with_name("work.R")
    setup.write_text(peer.setup)
    work.write_text(peer.work)
    rscript = os.environ.get("RSCRIPT", "Rscript")
    return _timings(finished(rscript, HERE / "stopwatch.R", setup, work, *folders, environment=ONE_THREAD))


def _timings(done: Finished) -> list[Timing]:
    return [Timing(*pair) for pair in json.loads(done.output.splitlines()[-1])]
