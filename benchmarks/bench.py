"""Prints the table in docs/measurements.md: `bench.py [--alone] [--quick] [WORD...]`.

Words choose rows by their name or their file's. `--alone` leaves out the peers, and `--quick` the command and the run
on one core. `--keep DIR` keeps the inputs, to profile with. The peers are listed in docs/measurements.md.
"""

import argparse
import multiprocessing
import re
import tempfile
from importlib import import_module
from pathlib import Path

from harness import HERE, Job, command_on, library_on, peer_on

COLUMNS = ("Job", "Small / large", "Command, s", "Library, s", "MB", "10× size", "2 cores", "Peer, s", "Times faster")
WORTH_SHARING = 0.5  # seconds; a shorter job is not timed on one core


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}" if value < 0.95 else f"{value:.1f}"


def pair(*values: float) -> str:
    return " / ".join(map(figure, values))


def inputs(job: Job, scratch: Path) -> list[Path]:
    """The small input, a tenth of the large one, and the large one."""
    sizes = [job.small or job.large // 100, job.large // 10, job.large]
    for size in sizes:
        if not (folder := scratch / str(size)).exists():
            folder.mkdir(parents=True)
            # A command's peak memory starts from that of its parent, which must therefore stay small.
            maker = multiprocessing.get_context("fork").Process(target=job.make, args=(folder, size))
            maker.start()
            maker.join()
            if maker.exitcode:
                raise SystemExit(f"The input of {job.name} could not be made.")
    return [scratch / str(size) for size in sizes]


def gain_from_cores(job: Job, large: Path) -> str:
    """Both warm up on the large input, since memory that is new to a process can cost as much as the work."""
    [one], [every] = (library_on(job, large, large, one_core=pinned)[0] for pinned in (True, False))
    return figure(one.wall / every.wall)


def row(job: Job, scratch: Path, alone: bool, quick: bool) -> dict[str, str]:
    small, tenth, large = inputs(job, scratch)
    ends = [small, large] if job.large else [small]
    cells = {"Job": job.name}
    if job.large:
        cells["Small / large"] = f"{int(small.name):,} / {job.large:,} {job.unit}"
    if job.work:
        folders = list(dict.fromkeys([small, tenth, large]))
        timings, megabytes = library_on(job, small, *folders)
        ours = dict(zip(folders, timings, strict=True))
        cells |= {"Library, s": pair(*(ours[each].cpu for each in ends)), "MB": figure(megabytes)}
        if job.large:
            cells["10× size"] = figure(ours[large].cpu / ours[tenth].cpu)
        if ours[large].cpu > WORTH_SHARING and not quick:
            cells["2 cores"] = gain_from_cores(job, large)
        if job.peer and not alone:
            compared = [small, tenth] if job.peer.slow else ends
            theirs = peer_on(job.peer, small, *compared)
            ratios = pair(*(peer.cpu / ours[each].cpu for each, peer in zip(compared, theirs, strict=True)))
            mark = "†" if job.peer.slow else ""
            cells |= {"Peer, s": f"{job.peer.name}: {figure(theirs[-1].cpu)}{mark}", "Times faster": ratios + mark}
    if job.command and not (quick and job.work):
        runs = [command_on(job, each) for each in ends]
        cells |= {"Command, s": pair(*(run.cpu for run in runs)), "MB": figure(runs[-1].megabytes)}
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--alone", action="store_true")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    print("| " + " | ".join(COLUMNS) + " |\n" + "|---" * len(COLUMNS) + "|")
    for file in sorted(HERE.glob("*_jobs.py")):
        for job in import_module(file.stem).JOBS:
            if not options.words or any(word in f"{file.stem} {job.name}" for word in options.words):
                with tempfile.TemporaryDirectory() as scratch:
                    folder = (options.keep or Path(scratch)).resolve() / re.sub(r"\W+", "-", job.name).strip("-")
                    cells = row(job, folder, options.alone, options.quick)
                print("| " + " | ".join(cells.get(column, "") for column in COLUMNS) + " |", flush=True)


if __name__ == "__main__":
    main()
