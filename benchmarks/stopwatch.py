"""Times Python statements: `stopwatch.py SETUP WORK FOLDER...` prints each folder's [CPU, wall] seconds as JSON.

The first folder only warms up, so imports and compiled code are loaded. Each run has a fresh copy of its folder.
"""

import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from contextlib import chdir, contextmanager, redirect_stdout
from pathlib import Path

import psutil

ENOUGH_SECONDS, MOST_RUNS = 1.5, 5


@contextmanager
def fresh_copy(folder):
    with tempfile.TemporaryDirectory(dir=Path(folder).parent) as scratch:
        os.environ["CHART2MODEL_CACHE"] = str(Path(scratch, "cache"))
        with chdir(shutil.copytree(folder, Path(scratch, "work"))):
            yield


def cpu_seconds():
    """Of this process and its workers, whether they have ended or not."""
    own = psutil.Process()
    ended = own.cpu_times().children_user + own.cpu_times().children_system
    return time.process_time() + ended + sum(sum(child.cpu_times()[:4]) for child in own.children(recursive=True))


def once(setup, work, folder):
    with fresh_copy(folder), redirect_stdout(sys.stderr):
        names = {}
        exec(setup, names)
        cpu, wall = cpu_seconds(), time.perf_counter()
        exec(work, names)
        wall = time.perf_counter() - wall
        return cpu_seconds() - cpu, wall


def typical(setup, work, folder):
    runs = []
    while len(runs) < MOST_RUNS and sum(cpu for cpu, _ in runs) < ENOUGH_SECONDS:
        runs.append(once(setup, work, folder))
    return [statistics.median(each) for each in zip(*runs, strict=True)]


if __name__ == "__main__":
    setup, work, first, *folders = sys.argv[1:]
    once(setup, work, first)
    print(json.dumps([typical(setup, work, folder) for folder in folders]))
